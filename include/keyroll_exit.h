/* The ABI between keyroll and an exit in a shared library. docs/exits.md says what each kind of
 * exit does. KEYROLL.cpy is the same structure for COBOL.
 *
 * An exit is one function:  int32_t name(keyroll_call *call);
 * Later versions of keyroll only add fields at the end, and still call exits built for this one. */
#ifndef KEYROLL_EXIT_H
#define KEYROLL_EXIT_H

#include <stdint.h>

#define KEYROLL_ABI 1

enum { KEYROLL_SOURCE = 1, KEYROLL_IDENTIFY, KEYROLL_LOOKUP, KEYROLL_WRITE };
enum { KEYROLL_OPEN = 1, KEYROLL_CALL, KEYROLL_CLOSE };
enum { KEYROLL_AS_IT_IS, KEYROLL_DELETE, KEYROLL_UPDATE };
enum {
    KEYROLL_GO_ON = 0,
    KEYROLL_AGAIN = 4,
    KEYROLL_NOT_FOUND = 4,
    KEYROLL_SKIP = 8,
    KEYROLL_END = 8,
    KEYROLL_DISABLE_VIEW = 12,
    KEYROLL_ABORT = 16
};

typedef struct keyroll_call keyroll_call;

struct keyroll_call {
    int32_t abi;      /* keyroll's version of this structure */
    int32_t exit_abi; /* the exit sets it to KEYROLL_ABI when it is opened */
    int32_t kind;
    int32_t phase;
    int32_t date;   /* CCYYMMDD: the run's, or a lookup's ASOF date */
    int32_t repeat; /* how often the exit has been called for this input already */
    int32_t action; /* an identify exit may set KEYROLL_DELETE or KEYROLL_UPDATE */
    int32_t record_len;
    int32_t parameter_len;
    int32_t reserved;

    void *state;           /* the exit's own; keyroll keeps it from open to close */
    unsigned char *record; /* change it in place, or point at other bytes that outlive the call */
    const char *parameter; /* UTF-8, with a NUL after it */

    /* The current key's buffers. An entity's name ends with a NUL or a space. `get` counts from 0,
     * and gives 0, or 4 past the last record; the record is a copy, and lasts until the next
     * of these calls.
     * After a 16 the roll fails, whatever the exit answers. */
    int32_t (*get)(keyroll_call *call, const char *entity, int32_t index,
                   const unsigned char **record, int32_t *record_len);
    int32_t (*insert)(keyroll_call *call, const char *entity, const unsigned char *record,
                      int32_t record_len);
    void *host; /* keyroll's own */

    /* The exit may fill these, ending them with a NUL or padding them with spaces. */
    char entity[72];   /* identify: the entity that the record belongs to */
    char message[256]; /* why it answers 12 or 16 */
};

#endif
