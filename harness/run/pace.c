#include "harness/run/pace.h"

#include "common/clock.h"
#include "harness/run/state.h"

#include <sys/param.h>

/* A tool that answers faster than this is never cut short, however many parameters it has. */
#define SLOW_ANSWER_MS 200
#define LONG_ANSWER_MS 500
#define TOGETHER_MS 100
#define ENOUGH_TOGETHER 3

struct pace *pace_of(struct scan *scan, const char *tool)
{
    struct scan_state *state = scan->state;

    if (!state->pace_places)
        state->pace_places = json_object();

    json_int_t place = json_get_integer(state->pace_places, tool, -1);

    if (place >= 0)
        return &state->paces[place];
    json_object_set_new_nocheck(state->pace_places, tool,
                                json_integer((json_int_t)state->pace_count));
    return ARRAY_PUSH(state->paces, state->pace_count);
}

void pace_note_answer(struct pace *pace, const struct call *call)
{
    int64_t elapsed = MAX(call->elapsed_ms, 1);

    if (call->outcome > CALL_REJECTED)
        return;
    if (elapsed > LONG_ANSWER_MS) {
        bool together = clock_ms() - pace->last_long_end < TOGETHER_MS;

        if (together || pace->long_together < ENOUGH_TOGETHER)
            pace->long_together = together ? pace->long_together + 1 : 0;
        pace->last_long_end = clock_ms();
    }
    if (call_succeeded(call) && (pace->quickest_ms == 0 || elapsed < pace->quickest_ms))
        pace->quickest_ms = elapsed;
}

bool pace_is_heavy(const struct pace *pace)
{
    return pace->quickest_ms > LONG_ANSWER_MS && !pace->waits;
}

/* One that has stalled may do so again, and take all calls along. */
bool pace_only_waits(const struct pace *pace)
{
    return pace->waits && pace->overtaken && pace->long_together >= ENOUGH_TOGETHER &&
           pace->stalls == 0;
}

void paces_restart_clocks(struct scan *scan)
{
    for (size_t i = 0; i < scan->state->pace_count; i++)
        scan->state->paces[i].spent_ms = scan->state->paces[i].answers = 0;
}

void paces_free(struct scan *scan)
{
    json_decref(scan->state->pace_places);
    free(scan->state->paces);
}

const char *pace_out_of_time(struct scan *scan, const char *tool)
{
    static const char reason[] = "it answers slowly, and its time ran out before all payloads were "
                                 "sent; --tool-time gives it more";
    const struct pace *pace = pace_of(scan, tool);
    int limit = scan->options->tool_ms;

    if (!scan->lab || limit == 0 || pace->spent_ms < limit ||
        pace->spent_ms < pace->answers * SLOW_ANSWER_MS)
        return NULL;
    report_add_untested(scan->report, tool, NULL, reason);
    return reason;
}
