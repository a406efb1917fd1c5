/* Draws samples on their threads' tracks as nested slices: a function that stays on the stack from
 * one sample to the next is one slice. The slices are estimates, as coarse as the sampling. */
#pragma once
#include "analysis/timeline/timeline_tracks.h"

struct flame_chart;

struct flame_chart *flame_chart_create(const struct dict *dict, struct tracks *tracks,
                                       struct timeline_writer *writer);
/* Takes the samples of one event. */
void flame_chart_add(struct flame_chart *chart, const struct record *sample);
/* Ends the open slices, and frees the chart. */
void flame_chart_finish(struct flame_chart *chart);
