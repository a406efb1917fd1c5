/* A recorder needs about a hundredth of a CPU, but on time. Among a thousand busy threads, an equal
 * share is less than that. Each function is for the calling thread, and takes what is allowed. */
#pragma once

/* For a thread that does brief work which cannot wait. */
void priority_claim_urgent(void);
/* For a thread that must keep up in the long run. Processes that it starts inherit this. */
void priority_claim_share(void);
