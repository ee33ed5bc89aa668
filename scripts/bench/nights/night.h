/* What the two hand-written nights share: files, fields, dates and the join. They check order,
 * digits, dates and sizes as keyroll does, and sync what they write. They make no checksums. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef unsigned char byte;
typedef struct { const byte *next, *end; } Input;
typedef struct { int file; size_t used; byte bytes[1 << 18]; } Output;

enum { SPACE = 0x40, POLICY_LEN = 80, TXN_LEN = 40, STATE_LEN = 10, RATE_LEN = 10 };
enum { EFFECTIVE = 8, HOLDER = 17, STATE = 41, PRODUCT = 43 };
enum { TXN_DATE = 8, TXN_TYPE = 16, AMOUNT = 19, TXN_REF = 25 };
static const byte PREMIUM[] = {0xD7, 0xD9, 0xD4};

static inline void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "bad %s\n", what);
        exit(8);
    }
}

static Input open_input(const char *path) {
    struct stat facts;
    int file = open(path, O_RDONLY);
    require(file >= 0 && fstat(file, &facts) == 0, path);
    const byte *start = mmap(NULL, facts.st_size, PROT_READ, MAP_SHARED, file, 0);
    require(start != MAP_FAILED, path);
    return (Input){start, start + facts.st_size};
}

static void open_output(Output *out, const char *path) {
    out->file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    require(out->file >= 0, path);
}

static void flush(Output *out) {
    require(write(out->file, out->bytes, out->used) == (ssize_t)out->used, "write");
    out->used = 0;
}

static inline byte *next_record(Output *out, size_t len) {
    if (out->used + len > sizeof out->bytes) flush(out);
    out->used += len;
    return out->bytes + out->used - len;
}

static void close_output(Output *out) {
    flush(out);
    require(fsync(out->file) == 0 && close(out->file) == 0, "sync");
}

static inline int64_t zoned(const byte *field, int len) {
    int64_t value = 0;
    for (int at = 0; at < len; at++) {
        require(field[at] >= 0xF0 && field[at] <= 0xF9, "digit");
        value = 10 * value + (field[at] & 15);
    }
    return value;
}

static inline int64_t packed(const byte *field, int len) {
    int64_t value = 0;
    for (int at = 0; at < len - 1; at++) {
        require(field[at] >> 4 <= 9 && (field[at] & 15) <= 9, "digit");
        value = 100 * value + 10 * (field[at] >> 4) + (field[at] & 15);
    }
    int last = field[len - 1] >> 4, sign = field[len - 1] & 15;
    require(last <= 9 && sign > 9, "sign");
    value = 10 * value + last;
    return sign == 0xB || sign == 0xD ? -value : value;
}

/* Each `put` returns the place of the next field. */
static inline byte *put_zoned(byte *field, int len, uint64_t value) {
    for (int at = len - 1; at >= 0; at--, value /= 10) field[at] = 0xF0 | value % 10;
    require(value == 0, "size");
    return field + len;
}

static inline byte *put_digits(byte *field, int len, uint64_t value, int sign) {
    field[len - 1] = value % 10 << 4 | sign;
    value /= 10;
    for (int at = len - 2; at >= 0; at--, value /= 100) field[at] = value / 10 % 10 << 4 | value % 10;
    require(value == 0, "size");
    return field + len;
}

static inline byte *put_packed(byte *field, int len, int64_t value) {
    return put_digits(field, len, llabs(value), value < 0 ? 0xD : 0xC);
}

static inline byte *put_text(byte *field, int len, const byte *text, int text_len) {
    require(text_len <= len, "size");
    memcpy(field, text, text_len);
    memset(field + text_len, SPACE, len - text_len);
    return field + len;
}

static inline int64_t rounded(int64_t dividend, int64_t divisor) {
    return (dividend + (dividend < 0 ? -divisor : divisor) / 2) / divisor;
}

static inline int date(const byte *field) {
    static const int DAYS[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int value = zoned(field, 8), year = value / 10000, month = value / 100 % 100, day = value % 100;
    int is_leap_day = month == 2 && day == 29 && year % 4 == 0 && (year % 100 || year % 400 == 0);
    require(year > 0 && month <= 12 && day > 0 && (day <= DAYS[month] || is_leap_day), "date");
    return value;
}

/* Checks that a transaction is not dated before `earlier_day`, stores it, and returns its date. */
static inline int store_transaction(Output *stored, const byte *txn, int earlier_day) {
    int day = date(txn + TXN_DATE);
    require(earlier_day <= day, "order");
    memcpy(next_record(stored, TXN_LEN), txn, TXN_LEN);
    return day;
}

/* The states by their two-byte codes. */
static const byte *states[1 << 16];

static void load_states(const char *path) {
    for (Input in = open_input(path); in.next < in.end; in.next += STATE_LEN)
        states[in.next[0] << 8 | in.next[1]] = in.next;
}

static inline const byte *region_of(const byte *policy) {
    const byte *state = states[policy[STATE] << 8 | policy[STATE + 1]];
    require(state != NULL, "state");
    return state + 2;
}

/* The versions of one policy. */
enum { MAX_VERSIONS = 64 };
typedef struct { const byte *first; int count, dates[MAX_VERSIONS]; } Versions;

static inline void read_versions(Input *policies, const byte *key, Versions *versions) {
    while (policies->next < policies->end && memcmp(policies->next, key, 8) < 0)
        policies->next += POLICY_LEN;
    versions->first = policies->next;
    versions->count = 0;
    for (; policies->next < policies->end && !memcmp(policies->next, key, 8); policies->next += POLICY_LEN) {
        require(versions->count < MAX_VERSIONS, "number of versions");
        versions->dates[versions->count++] = date(policies->next + EFFECTIVE);
    }
}

static inline int version_as_of(const Versions *versions, int day) {
    int at = versions->count - 1;
    while (at >= 0 && versions->dates[at] > day) at--;
    require(at >= 0, "policy");
    return at;
}

/* A summary's rows, in the order of their keys. */
enum { MAX_ROWS = 256, MAX_KEY_LEN = 12 };
typedef struct { byte key[MAX_KEY_LEN]; int64_t sums[4]; } Row;
static Row rows[MAX_ROWS];
static int row_count;

static inline Row *row_of(const byte *key, int len) {
    uint64_t start, end;
    memcpy(&start, key, 8);
    memcpy(&end, key + len - 8, 8);
    static Row *table[4 * MAX_ROWS];
    size_t at = (start * 31 + end) * 0x9E3779B97F4A7C15u >> 54;
    while (table[at] && memcmp(table[at]->key, key, len)) at = (at + 1) % (4 * MAX_ROWS);
    if (!table[at]) {
        require(row_count < MAX_ROWS, "number of rows");
        table[at] = &rows[row_count++];
        memcpy(table[at]->key, key, len);
    }
    return table[at];
}

static int compare_rows(const void *a, const void *b) { return memcmp(a, b, MAX_KEY_LEN); }

static void sort_rows(void) { qsort(rows, row_count, sizeof(Row), compare_rows); }
