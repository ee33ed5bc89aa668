/* The night of posting.view, as one loop. */
#include "night.h"

enum { BALANCE_LEN = 30, EXTRACT_LEN = 37, SUMMARY_LEN = 41 };
static Output stored, balances, extract, summary;

static inline int day_count(int value) {
    int month = value / 100 % 100, year = value / 10000 - (month < 3);
    int days_before_month = (153 * (month < 3 ? month + 9 : month - 3) + 2) / 5;
    return 365 * year + year / 4 - year / 100 + year / 400 + days_before_month + value % 100;
}

static inline const byte *rate_of(Input rates, const byte *policy) {
    while (rates.next < rates.end && memcmp(rates.next, policy + PRODUCT, 4)) rates.next += RATE_LEN;
    require(rates.next < rates.end, "product");
    return rates.next;
}

int main(void) {
    Input policies = open_input("policy.dat"), feed = open_input("transaction.dat");
    Input rates = open_input("rate.dat");
    load_states("state.dat");
    open_output(&stored, "c/transaction.dat");
    open_output(&balances, "c/balance.dat");
    open_output(&extract, "c/extract.dat");
    open_output(&summary, "c/summary.dat");
    while (feed.next < feed.end) {
        const byte *key = feed.next;
        Versions versions;
        read_versions(&policies, key, &versions);
        int64_t paid = 0, claimed = 0;
        int day = 0;
        for (; feed.next < feed.end && !memcmp(feed.next, key, 8); feed.next += TXN_LEN) {
            const byte *txn = feed.next;
            day = store_transaction(&stored, txn, day);
            int64_t amount = packed(txn + AMOUNT, 6);
            int version = version_as_of(&versions, day);
            const byte *policy = versions.first + version * POLICY_LEN;
            Row *row = row_of(region_of(policy), 8);
            row->sums[3]++;
            if (memcmp(txn + TXN_TYPE, PREMIUM, 3)) {
                claimed += amount;
                require(llabs(claimed) < 10000000000000, "size");
                row->sums[1] += amount;
                continue;
            }
            paid += amount;
            require(llabs(paid) < 10000000000000, "size");
            row->sums[0] += amount;
            row->sums[2] += rounded(amount, 12);
            const byte *rate = rate_of(rates, policy);
            byte *out = put_text(next_record(&extract, EXTRACT_LEN), 16, txn, 16);
            out = put_text(out, 2, policy + STATE, 2);
            out = put_packed(out, 6, amount);
            out = put_packed(out, 5, rounded(amount * packed(rate + 4, 3), 100000));
            out = put_packed(out, 5, rounded(amount * packed(rate + 7, 3), 100000));
            put_packed(out, 3, day_count(day) - day_count(versions.dates[version]));
        }
        require(feed.next == feed.end || memcmp(key, feed.next, 8) < 0, "order");
        byte *out = put_text(next_record(&balances, BALANCE_LEN), 8, key, 8);
        put_zoned(put_packed(put_packed(out, 7, paid), 7, claimed), 8, day);
    }
    sort_rows();
    for (Row *row = rows; row < rows + row_count; row++) {
        byte *out = put_text(next_record(&summary, SUMMARY_LEN), 8, row->key, 8);
        for (int sum = 0; sum < 3; sum++) out = put_packed(out, 8, row->sums[sum]);
        put_zoned(out, 9, row->sums[3]);
    }
    close_output(&stored);
    close_output(&balances);
    close_output(&extract);
    close_output(&summary);
}
