"""The soak's repository, and a plain model of what it must hold."""

import datetime
from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from itertools import zip_longest

KEEP = 3
KEYS = [f"KEY{number:03}" for number in range(300)]
"""No other stored bytes look like a key, so a search can tell that one is gone."""
HELD = KEYS[::10]
RETAIN_DAYS = 20
ENTITIES = ["account", "posting", "balance"]
HISTORY, ANNUAL, MONTHLY, WEEKLY = range(4)
KEY, DATE, VALUE = slice(6), slice(6, 14), slice(14, None)
"""The parts of every entity's records."""
RETENTION = f'retain = "{RETAIN_DAYS} days"\nhold = "held.txt"'
SOURCES = {
    "keyroll.toml": f"""
        repository = {{ keep = {KEEP}, keep_feeds = true, views = ["post.view"] }}
        [entity.posting]
        copybook = "POSTING"
        kind = "event"
        key = ["K"]
        retain_by = "SENT"
        {RETENTION}
        [entity.balance]
        copybook = "BALANCE"
        kind = "current"
        key = ["K"]
        retain_by = "POSTED"
        {RETENTION}
        [entity.account]
        copybook = "ACCOUNT"
        kind = "snapshot"
        key = ["K"]
        effective = "SINCE"
        split_by = "FIRM"
        deleted = {{ field = "ST", value = "D" }}
        feed = {{ contents = "full", max_deletes = "100%" }}
        {RETENTION}
        """,
    "held.txt": "".join(f"{key}\n" for key in HELD),
    "ACCOUNT": "01 R. 05 K PIC X(6). 05 SINCE PIC 9(8). 05 FIRM PIC X. 05 ST PIC X.",
    "POSTING": "01 R. 05 K PIC X(6). 05 SENT PIC 9(8). 05 AMOUNT PIC 9(4).",
    "BALANCE": "01 R. 05 K PIC X(6). 05 POSTED PIC 9(8). 05 TOTAL PIC 9(9).",
    "post.view": """
        VIEW post READS posting FROM FEED
          LOOKUP a IN account
          LOOKUP b IN balance
          IF ISNOTFOUND({a}) THEN WRITE(SOURCE=INPUT, DEST=FILE={orphans}) ELSE
            RECORD balance SET K = {K} SET POSTED = {SENT} SET TOTAL = {b.TOTAL} + {AMOUNT}
            WRITE(SOURCE=DATA, DEST=ENTITY={balance})
          ENDIF
        ENDVIEW
        """,
}


def without(keys: Set[str], records: Iterable[str]) -> list[str]:
    return [record for record in records if record[KEY] not in keys]


@dataclass(frozen=True)
class Night:
    """A roll's feeds. The accounts are a full feed, and are given as each key's firm."""

    date: datetime.date
    firms: dict[str, str]
    postings: list[str]
    into_history: bool = False

    def without(self, keys: Set[str]) -> "Night":
        firms = {key: firm for key, firm in self.firms.items() if key not in keys}
        return replace(self, firms=firms, postings=without(keys, self.postings))

    def with_late(self, postings: list[str], instead: bool) -> "Night":
        together = postings if instead else self.postings + postings
        return replace(self, postings=sorted(together, key=lambda posting: posting[KEY]))


@dataclass(frozen=True)
class Amendment:
    """It removes a record, or adds one, or both."""

    entity: str
    remove: list[str]
    add: list[str]

    def without(self, keys: Set[str]) -> "Amendment":
        return Amendment(self.entity, without(keys, self.remove), without(keys, self.add))


@dataclass
class Stored:
    record: str
    tier: int = WEEKLY
    """It decides only the order of a key's postings."""


class NotStoredError(Exception):
    """An amendment names a record that is not there."""


@dataclass
class Model:
    """What the exports and `out/` must hold. The public methods leave it as it is."""

    date: datetime.date
    stored: dict[str, list[Stored]] = field(default_factory=lambda: {e: [] for e in ENTITIES})
    outputs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """The records of each `.dat` file, by its date and its name."""

    def records(self, entity: str) -> list[str]:
        return [own.record for own in self.stored[entity]]

    def exports(self) -> list[str]:
        return ["".join(self.records(entity)) for entity in ENTITIES]

    def keys(self) -> set[str]:
        return {record[KEY] for entity in ENTITIES for record in self.records(entity)}

    def without(self, keys: Set[str]) -> "Model":
        """A copy from which the keys are erased. That does not reach the outputs."""
        stored = {
            entity: [Stored(own.record, own.tier) for own in records if own.record[KEY] not in keys]
            for entity, records in self.stored.items()
        }
        return Model(self.date, stored, self.outputs.copy())

    def after(self, night: Night) -> "Model":
        new = replace(self.without(set()), date=night.date)
        outputs = new.outputs[str(night.date)] = {}
        due = self._due_tier(night.date)
        new._move_into(due)
        # The day's views still see what expires at a year end.
        balances = {record[KEY]: record for record in self.records("balance")}
        if due == HISTORY and not night.into_history:
            outputs |= new._expire()
        new._add_versions(night)
        outputs["orphans"] = new._post(night, balances)
        new._sort()
        if night.into_history:
            new._move_into(HISTORY)
            outputs |= new._expire()
        return new

    def amended(self, amendment: Amendment) -> "Model":
        new = self.without(set())
        stored, place, tier = new.stored[amendment.entity], None, WEEKLY
        for record in amendment.remove:
            if record not in self.records(amendment.entity):
                raise NotStoredError
            at = self.records(amendment.entity).index(record)
            tier = stored.pop(at).tier
            place = at if any(own[KEY] == record[KEY] for own in amendment.add) else None
        for record in amendment.add:
            stored.insert(len(stored) if place is None else place, Stored(record, tier))
        new._sort()
        return new

    def _due_tier(self, date: datetime.date) -> int:
        if date.year > self.date.year:
            return HISTORY
        if date.month > self.date.month:
            return ANNUAL
        return MONTHLY if date.weekday() == 0 else WEEKLY

    def _move_into(self, tier: int) -> None:
        for own in self.stored["posting"]:
            own.tier = min(own.tier, tier)

    def _sort(self) -> None:
        self.stored["account"].sort(key=lambda own: own.record)
        self.stored["posting"].sort(key=lambda own: (own.record[KEY], own.tier))
        self.stored["balance"].sort(key=lambda own: own.record)

    def _add_versions(self, night: Night) -> None:
        latest = {record[KEY]: record[VALUE] for record in self.records("account")}
        firms = {key: value[0] for key, value in latest.items() if value[1] == "A"}
        for key in firms | night.firms:
            if firms.get(key) != night.firms.get(key):
                value = f"{night.firms[key]}A" if key in night.firms else f"{firms[key]}D"
                self.stored["account"].append(Stored(f"{key}{night.date:%Y%m%d}{value}"))

    def _post(self, night: Night, balances: dict[str, str]) -> list[str]:
        """Store the postings, add them to the `balances`, and return those without an account."""
        self.stored["posting"] += map(Stored, night.postings)
        posted = [posting for posting in night.postings if posting[KEY] in night.firms]
        for posting in posted:
            key = posting[KEY]
            total = int(posting[VALUE]) + (int(balances[key][VALUE]) if key in balances else 0)
            balances[key] = f"{key}{posting[DATE]}{total:09}"
        keys = {posting[KEY] for posting in posted}
        records = without(keys, self.records("balance")) + [balances[key] for key in keys]
        self.stored["balance"] = list(map(Stored, records))
        return without(keys, night.postings)

    def _expire(self) -> dict[str, list[str]]:
        """Take out what has ended, and return it as outputs."""
        cut_off = f"{self.date - datetime.timedelta(days=RETAIN_DAYS):%Y%m%d}"
        outputs: dict[str, list[str]] = {}
        for entity, stored in self.stored.items():
            expired = outputs[f"{entity}.expired"] = []
            kept = []
            for own, later in zip_longest(stored, self.records(entity)[1:]):
                key, has_ended = own.record[KEY], own.record[DATE] < cut_off
                if entity == "account":
                    is_replaced = later and later[KEY] == key and later[DATE] <= cut_off
                    has_ended = is_replaced or (has_ended and own.record.endswith("D"))
                if has_ended and key not in HELD:
                    expired.append(own.record)
                else:
                    kept.append(own)
            stored[:] = kept
        return outputs


@dataclass(frozen=True)
class Day:
    """A date that can still be undone or replayed."""

    before: Model
    sent: Night
    kept: Night
    """What a replay reads. A key that was erased stays out of it, even once it is lifted."""
    amendments: tuple[Amendment, ...] = ()

    def after(self) -> Model:
        model = self.before.after(self.kept)
        for amendment in self.amendments:
            model = model.amended(amendment)
        return model

    def without(self, keys: Set[str]) -> "Day":
        amendments = tuple(amendment.without(keys) for amendment in self.amendments)
        return Day(self.before.without(keys), self.sent, self.kept.without(keys), amendments)


def replayed(days: list[Day]) -> tuple[list[Day], Model]:
    """The days, each starting from the end of the one before, and the end of the last."""
    model, anew = days[0].before, []
    for day in days:
        anew.append(replace(day, before=model))
        model = anew[-1].after()
    return anew, model
