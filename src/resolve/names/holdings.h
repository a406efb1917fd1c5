/* Decides how long the recorder keeps the files that a job maps. An open file keeps its disk space
 * when the job deletes it, and keeps the job from unmounting it. But its contents may be needed
 * until the end, and reading them all at once would cost too much.
 *
 * So a file that is likely to stay is held open, and watched. One that the job wrote or mounted is
 * copied into memory at once if it is small. Otherwise it is held while a process maps it, which
 * takes nothing from the job, and is then copied if it had samples, or else released. */
#pragma once
#include "object/object.h"

struct holdings;
struct holding;

/* What is mounted or written after this call is taken to be the job's. */
struct holdings *holdings_create(void);
/* Accepts NULL. Destroy each holding first. */
void holdings_destroy(struct holdings *holdings);
/* Lets go of the files that have been deleted, and of idle copies that never had a sample. */
void holdings_review(struct holdings *holdings);

/* Borrows `object`, which process `pid` has just mapped. */
struct holding *holding_create(struct holdings *holdings, struct object *object, int32_t pid);
/* The object has been reattached to its file, for process `pid`. */
void holding_renew(struct holding *holding, int32_t pid);

/* Each of these accepts NULL. */
void holding_destroy(struct holding *holding);
void holding_move(struct holding *holding, struct holdings *to);
/* Count the processes that map the file. */
void holding_add_user(struct holding *holding);
void holding_remove_user(struct holding *holding);
/* When memory is short, the copies with the fewest frames go first. */
void holding_add_frames(struct holding *holding, size_t count);
size_t holding_frames(const struct holding *holding);
