/* The night of letters.view, as one loop. */
#include "night.h"

enum { LETTER_LEN = 191, OFFICE = 59, SUMMARY_LEN = 29, RUN_DATE = 20260102, COMMA = 0x6B };
static const byte CLAIM[] = {0xC3, 0xD3, 0xD4}, DEAR[] = {0xC4, 0x85, 0x81, 0x99, SPACE};
static Output stored, extract, summary;

static inline byte *put_trimmed(byte *out, const byte *text, int len) {
    while (len > 0 && text[len - 1] == SPACE) len--;
    while (len > 0 && text[0] == SPACE) text++, len--;
    return put_text(out, len, text, len);
}

static inline byte *put_signed(byte *field, int len, int64_t value) {
    put_zoned(field, len, llabs(value));
    field[len - 1] &= value < 0 ? 0xDF : 0xCF;
    return field + len;
}

static inline int months_between(int from, int to) {
    int months = 12 * (to / 10000 - from / 10000) + to / 100 % 100 - from / 100 % 100;
    return months - (to % 100 < from % 100);
}

static inline void write_letter(byte *out, const byte *txn, int64_t amount, int day, const Versions *versions) {
    int version = version_as_of(versions, day), moves = 0;
    const byte *policy = versions->first + version * POLICY_LEN;
    for (int at = 0; at <= version; at++)
        moves += memcmp(versions->first + at * POLICY_LEN + STATE, policy + STATE, 2) != 0;
    const byte *binary = txn + TXN_REF;
    uint32_t reference = (uint32_t)binary[0] << 24 | binary[1] << 16 | binary[2] << 8 | binary[3];
    byte text[64], *end;
    out = put_text(out, 8, txn, 8);
    end = put_zoned(put_text(text, 4, txn + TXN_TYPE, 3), 9, reference);
    out = put_text(out, 18, text, end - text);
    end = put_trimmed(put_text(text, 5, DEAR, 5), policy + HOLDER, 24);
    *end++ = COMMA;
    out = put_text(out, 32, text, end - text);
    out = put_text(out, 1, policy + HOLDER, 1);
    end = put_trimmed(text, region_of(policy), 8);
    *end++ = SPACE;
    end = put_text(end, 2, policy + STATE, 2);
    out = put_text(out, 12, text, end - text);
    out = put_text(out, 4, txn + 4, 4);
    out = put_text(out, 3, txn + 1, 3);
    out = put_text(out, 6, policy + PRODUCT, 4);
    out = put_text(out, 3, txn + TXN_TYPE, 3);
    out = put_zoned(out, 8, RUN_DATE);
    out = put_digits(out, 5, day, 0xF);
    out = put_digits(out, 5, versions->dates[version], 0xF);
    out = put_signed(out, 3, months_between(versions->dates[version], day));
    out = put_zoned(out, 2, version + 1);
    out = put_zoned(out, 2, moves);
    out = put_signed(out, 11, amount);
    out = put_digits(out, 6, llabs(amount), 0xF);
    out = put_zoned(out, 2, reference % 97);
    for (int month = 1; month <= 12; month++) out = put_packed(out, 5, rounded(amount * month, 12));
}

int main(void) {
    Input policies = open_input("policy.dat"), feed = open_input("transaction.dat");
    load_states("state.dat");
    open_output(&stored, "c/transaction.dat");
    open_output(&extract, "c/extract.dat");
    open_output(&summary, "c/summary.dat");
    while (feed.next < feed.end) {
        const byte *key = feed.next;
        Versions versions;
        read_versions(&policies, key, &versions);
        for (int day = 0; feed.next < feed.end && !memcmp(feed.next, key, 8); feed.next += TXN_LEN) {
            const byte *txn = feed.next;
            day = store_transaction(&stored, txn, day);
            int64_t amount = packed(txn + AMOUNT, 6);
            if (memcmp(txn + TXN_TYPE, CLAIM, 3) && amount <= 250000) continue;
            byte letter[LETTER_LEN];
            write_letter(letter, txn, amount, day, &versions);
            if (amount >= 0) memcpy(next_record(&extract, LETTER_LEN), letter, LETTER_LEN);
            Row *row = row_of(letter + OFFICE, 12);
            row->sums[0] += amount;
            row->sums[1]++;
        }
        require(feed.next == feed.end || memcmp(key, feed.next, 8) < 0, "order");
    }
    sort_rows();
    for (Row *row = rows; row < rows + row_count; row++) {
        byte *out = put_text(next_record(&summary, SUMMARY_LEN), 12, row->key, 12);
        put_zoned(put_packed(out, 8, row->sums[0]), 9, row->sums[1]);
    }
    close_output(&stored);
    close_output(&extract);
    close_output(&summary);
}
