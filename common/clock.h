/* Time. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>

#define TIMESTAMP_SIZE 32

/* Monotonic. */
int64_t clock_ms(void);
int64_t clock_us(void);
/* Milliseconds left until a clock_ms() deadline, never negative: a timeout for poll. */
int clock_until(int64_t deadline);
void clock_sleep_ms(int64_t milliseconds);
/* The time of day, as 2026-01-31T09:30:00.000Z. */
void clock_timestamp(char text[TIMESTAMP_SIZE]);

#endif
