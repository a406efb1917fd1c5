#include "cli/selection.h"

#include "load/binary_disassembler.h"

struct error *selection_open(struct selection *selection, const struct selection_options *options,
                             const text_list *operands, enum detail detail) {
    selection->view = options->view;
    selection->disassembler = binary_disassembler_create(options->input.symfs);
    selection->view.disassembler = selection->disassembler;
    TRY(filter_options_apply(&options->filter, &selection->filter, &selection->view));
    struct input_options input = options->input;
    input.detail = filter_chooses_stacks(&selection->filter) ? MAX(detail, DETAIL_LINES) : detail;
    /* The events chosen may include `wall`, which is made from the times. */
    input.keeps_times = selection->filter.has_time || selection->filter.cpus.count ||
                        selection->filter.events.count;
    return runs_open(operands, &input, &selection->filter, &selection->runs);
}

void selection_close(struct selection *selection) {
    run_list_free(&selection->runs);
    binary_disassembler_destroy(selection->disassembler);
    filter_deinit(&selection->filter);
}
