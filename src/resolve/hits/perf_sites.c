#include "resolve/hits/perf_sites.h"

/* A function at an address, under the name that is left without a number. */
struct place {
    struct {
        uint64_t runtime_addr;
        string_id group, stem;
    } key;
    point_id entry, exit;
    bool is_doubled; /* `perf probe -f` probed it twice, so joining would count each call twice */
};

static string_id stem_of(struct dict *dict, string_id name) {
    const char *text = dict_text(dict, name), *suffix = strrchr(text, '_');
    if (!suffix || suffix == text || suffix[1] == '0' || !suffix[1] ||
        suffix[1 + strspn(suffix + 1, "0123456789")])
        return name;
    AUTO_FREE char *stem = xstrndup(text, (size_t)(suffix - text));
    return dict_add_string(dict, stem);
}

void perf_sites_join(const perf_sites *sites, struct dict *dict) {
    AUTO(map_free) MAP(struct place) places = {0};
    vec_each (site, sites) {
        const struct point_key *key = &dict->points.at[site->key.point].key;
        struct place *place =
            map_put(&places, site->key.runtime_addr, key->group, stem_of(dict, key->name));
        point_id *slot = key->kind == POINT_RETURN ? &place->exit : &place->entry;
        place->is_doubled |= *slot != 0;
        *slot = (point_id)site->key.point;
    }
    vec_each (place, &places) {
        struct point_key *entry = &dict->points.at[place->entry].key;
        struct point_key *exit = &dict->points.at[place->exit].key;
        if (place->entry && place->exit && !place->is_doubled && entry->name != exit->name)
            entry->name = exit->name = place->key.stem;
    }
}
