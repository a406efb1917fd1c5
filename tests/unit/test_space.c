/* Address spaces against an array with one entry for each page. */
#include "resolve/tasks/space.h"
#include "support/check.h"

enum {
    PAGES = 40,
    PAGE = 4096,
    SPACES = 4,
    FILES = 3
};

struct model {
    struct space *space;
    struct mapping pages[PAGES];
};

static void check_model(const struct model *model) {
    for (uint64_t page = 0; page < PAGES; page++) {
        const struct mapping *found = space_find(model->space, page * PAGE + PAGE - 1);
        assert_ptr_equal(found ? found->image : NULL, model->pages[page].image);
        if (found)
            assert_int_equal(found->bias, model->pages[page].bias);
    }
}

static struct mapping file_at(const struct model *model, size_t page) {
    const struct mapping *mapping = &model->pages[page];
    return mapping->image && !mapped_image_is_anonymous(mapping->image) ? *mapping
                                                                        : (struct mapping){0};
}

static void check_same_files(const struct model *a, const struct model *b) {
    for (size_t page = 0; page < PAGES; page++) {
        assert_ptr_equal(file_at(a, page).image, file_at(b, page).image);
        assert_int_equal(file_at(a, page).bias, file_at(b, page).bias);
    }
}

static void map_randomly(struct model *model, struct images *images, uint64_t *seed) {
    static const char *const paths[FILES] = {"/missing/a.so", "/missing/b.so", "//anon"};
    uint64_t first = random_next(seed) % PAGES,
             count = 1 + random_next(seed) % MIN(6, PAGES - first);
    struct perf_mmap mmap = {first * PAGE, count * PAGE, random_next(seed) % 2 * first * PAGE,
                             paths[random_next(seed) % FILES], true};
    struct mapped_image *image = random_next(seed) % 5 ? images_open(images, 1, &mmap, "p") : NULL;
    uint64_t bias = image ? mapped_image_bias(image, &mmap) : 0;
    uint32_t version = space_version(model->space);
    space_map(model->space, &mmap, image);
    for (struct mapping *page = model->pages + first; count--; page++) {
        if (page->image && (page->image != image || page->bias != bias))
            assert_int_not_equal(space_version(model->space), version);
        *page = (struct mapping){.image = image, .bias = bias};
    }
}

TEST(mappings_replace_each_other_and_forks_stay_apart) {
    struct dict *dict = dict_create();
    struct images *images = images_create(&(struct images_config){dict, ARCH_X86_64});
    struct model models[SPACES] = {0};
    uint64_t seed = 7;
    for (size_t i = 0; i < SPACES; i++)
        models[i].space = space_create();
    for (int round = 0; round < 5000; round++) {
        struct model *model = &models[random_next(&seed) % SPACES];
        if (random_next(&seed) % 8) {
            map_randomly(model, images, &seed);
        } else {
            struct model child = models[random_next(&seed) % SPACES];
            child.space = space_copy(child.space);
            space_destroy(model->space);
            *model = child;
        }
        for (size_t i = 0; i < SPACES; i++) {
            check_model(&models[i]);
            if (space_version(models[i].space) == space_version(model->space))
                check_same_files(&models[i], model);
        }
    }
    for (size_t i = 0; i < SPACES; i++)
        space_destroy(models[i].space);
    images_destroy(images);
    dict_destroy(dict);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_replace_each_other_and_forks_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
