#include "cli/question.h"

struct error *question_open(struct question *question, const struct question_options *options,
                            const text_list *operands, enum detail detail) {
    question->view = options->view;
    TRY(filter_options_apply(&options->filter, &question->filter, &question->view));
    struct input_options input = options->input;
    input.detail = detail;
    return input_open_runs(operands, &input, &question->filter, &question->runs);
}

void question_close(struct question *question) {
    run_list_free(&question->runs);
    filter_deinit(&question->filter);
}
