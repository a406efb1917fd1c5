#include "cli/question.h"

#include "load/binary_disassembler.h"

struct error *question_open(struct question *question, const struct question_options *options,
                            const text_list *operands, enum detail detail) {
    question->view = options->view;
    question->disassembler = binary_disassembler_create(options->input.symfs);
    question->view.disassembler = question->disassembler;
    TRY(filter_options_apply(&options->filter, &question->filter, &question->view));
    struct input_options input = options->input;
    input.detail = detail;
    return runs_open(operands, &input, &question->filter, &question->runs);
}

void question_close(struct question *question) {
    run_list_free(&question->runs);
    binary_disassembler_destroy(question->disassembler);
    filter_deinit(&question->filter);
}
