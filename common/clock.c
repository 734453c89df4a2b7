#include "common/clock.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>

int64_t clock_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_ms(void)
{
    return clock_us() / 1000;
}

int clock_until(int64_t deadline)
{
    int64_t left = deadline - clock_ms();

    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

void clock_sleep_ms(int64_t milliseconds)
{
    for (int64_t deadline = clock_ms() + milliseconds; clock_until(deadline) > 0;)
        poll(NULL, 0, clock_until(deadline));
}

void clock_timestamp(char text[TIMESTAMP_SIZE])
{
    struct timespec now;
    struct tm parts;

    clock_gettime(CLOCK_REALTIME, &now);

    size_t length = strftime(text, TIMESTAMP_SIZE, "%FT%T", gmtime_r(&now.tv_sec, &parts));

    snprintf(text + length, TIMESTAMP_SIZE - length, ".%03ldZ", now.tv_nsec / 1000000);
}
