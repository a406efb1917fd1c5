/* Finds or adds a node of a tree of stacks. Most come right after their parent, as they are added
 * from the root down, and those need no index. */
#pragma once
#include "base/map.h"
#include "model/code.h"

/* A stack that does not come right after its parent. */
struct stack_branch {
    struct stack key;
    stack_id id;
};

typedef VEC(struct stack) stack_list; /* 0 is the root */
typedef MAP(struct stack_branch) stack_branches;

static inline stack_id stack_tree_add(stack_list *stacks, stack_branches *branches, stack_id parent,
                                      frame_id frame) {
    stack_id next = parent + 1, fresh = (stack_id)stacks->count;
    if (next < fresh) {
        const struct stack *after = &stacks->at[next];
        if (after->key.parent == parent && after->key.frame == frame)
            return next;
        struct stack_branch *branch = map_put(branches, parent, frame);
        if (branch->id)
            return branch->id;
        branch->id = fresh;
    }
    vec_push(stacks, (struct stack){{parent, frame}});
    return fresh;
}
