/* Reads the two largest tables of a file, frames and stacks. The files of a job have most of their
 * stacks in common, so a decoder that adds many files to one dictionary remembers the stacks that
 * it has met, and looks up a frame only for a new one. */
#pragma once
#include "store/budget.h"
#include "store/id_map.h"

struct stored_frame {
    uint64_t offset;
    symbol_id symbol; /* in the dictionary; NO_ID if it was lost */
    uint32_t flags;
    uint32_t first_slot, slot_count; /* the frames seen below it, in the order of their numbers */
};

struct stored_stack {
    uint32_t frame;
    uint32_t hash; /* of all its frames, so alike in every file; only if the dictionary is shared */
};

/* All zeroes is empty. */
struct stack_decoder {
    struct dict *dict;
    struct id_map *ids;
    struct budget *budget;
    bool is_shared, has_own_ids;

    /* By the file's own ids. */
    VEC(struct stored_frame) frames;
    VEC(struct stored_stack) stacks;
    u32_list slots;

    struct known_stack *known;
};

/* Begins a file. All is borrowed. A shared dictionary has other files in it, and is the same each
 * time; `ids` then gets no frames. */
void stack_decoder_start(struct stack_decoder *decoder, struct dict *dict, bool is_shared,
                         struct id_map *ids, struct budget *budget);
void stack_decoder_deinit(struct stack_decoder *decoder);

/* A fault makes the section fail. */
void stack_decoder_read_frames(struct stack_decoder *decoder, struct section *section);
void stack_decoder_read_stacks(struct stack_decoder *decoder, struct section *section);
/* What a frame of the file has become, or NO_ID. */
frame_id stack_decoder_frame(struct stack_decoder *decoder, uint64_t stored_id);
