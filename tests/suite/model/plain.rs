//! The rules of a roll, in the plainest code: whole lists, linear searches and a stable sort.

use keyroll::{Counts, Date, Tier};

use super::world::{Entity, Kind, Row, Value, World};

#[derive(Clone)]
pub struct Model<'a> {
    pub entity: &'a Entity,
    /// Oldest first.
    pub tiers: [Vec<Row>; 4],
    /// The records with dates of their own that were dropped as unchanged.
    confirmations: Vec<Row>,
    erased: Vec<Vec<Value>>,
    /// The records that expired in the last roll.
    pub expired: Vec<Row>,
}

/// The tier into which the calendar moves the younger ones.
pub fn due(world: &World, previous: Option<Date>, date: Date) -> Tier {
    let first_day = Date::constant(2024, 1, if world.sunday_first { 7 } else { 8 });
    let week = |date: Date| date.since(first_day).unwrap().get_days() / 7;
    let year = |date: Date| date.year() - i16::from(date.month() < world.first_month);
    match previous {
        Some(_) if world.manual => Tier::Weekly,
        Some(previous) if year(previous) != year(date) => Tier::History,
        Some(previous) if previous.month() != date.month() => Tier::Annual,
        Some(previous) if week(previous) != week(date) => Tier::Monthly,
        _ => Tier::Weekly,
    }
}

impl<'a> Model<'a> {
    pub fn new(entity: &'a Entity) -> Self {
        Self {
            entity,
            tiers: Default::default(),
            confirmations: Vec::new(),
            erased: Vec::new(),
            expired: Vec::new(),
        }
    }

    /// `rows`, given in order of arrival, sorted and without those that a later one replaces.
    fn merged(&self, mut rows: Vec<Row>) -> Vec<Row> {
        rows.sort_by_key(|row| self.entity.order(row));
        rows.reverse();
        rows.dedup_by(|a, b| {
            self.entity.kind != Kind::Event && self.entity.order(a) == self.entity.order(b)
        });
        rows.reverse();
        rows
    }

    pub fn export(&self) -> Vec<Row> {
        let mut rows = self.merged(self.tiers.concat());
        rows.retain(|row| self.entity.kind != Kind::Current || !row.deleted);
        rows
    }

    /// Of equal versions in a row, only the first would have been stored had they come in order.
    pub fn as_of(&self, date: Date) -> Vec<Row> {
        let mut rows = self.export();
        rows.retain(|row| row.date <= date);
        rows.dedup_by(|next, first| {
            self.entity.own_dates && next.key == first.key && next.says_the_same(first)
        });
        rows.chunk_by(|a, b| a.key == b.key)
            .filter_map(<[_]>::last)
            .filter(|row| !row.deleted)
            .cloned()
            .collect()
    }

    /// The version of `row`'s key that something dated `date` is compared with.
    fn in_force(&self, stored: &[Row], accepted: &[Row], row: &Row, date: Date) -> Option<Row> {
        let versions = stored.iter().chain(accepted).filter(|version| version.key == row.key);
        let by_then = versions.filter(|version| !self.entity.own_dates || version.date <= date);
        self.merged(by_then.cloned().collect()).pop()
    }

    fn accept(&mut self, date: Date, mut feed: Vec<Row>, counts: &mut Counts) -> Vec<Row> {
        let entity = self.entity;
        let stored = self.tiers.concat();
        counts.feed = feed.len() as u64 + counts.rejected;
        counts.erased =
            feed.extract_if(.., |row| self.erased.contains(&entity.common_key(row))).count() as u64;
        let passed = feed.len() as u64;
        let mut feed: Vec<_> = feed.into_iter().map(|row| entity.stamp(row, date)).collect();
        if entity.duplicates == "first" && entity.kind != Kind::Event {
            feed.reverse();
        }
        let feed = self.merged(feed);
        counts.duplicates = passed - feed.len() as u64;
        let mut accepted = Vec::new();
        self.weigh(&feed, &mut accepted, counts);
        let deletes = entity.full && !counts.deletes_suspended;
        for row in stored.iter().filter(|row| deletes && feed.iter().all(|fed| fed.key != row.key))
        {
            if let Some(last) =
                self.in_force(&stored, &accepted, row, date).filter(|last| !last.deleted)
            {
                counts.implied_deletes += 1;
                let dated = if entity.kind == Kind::Snapshot { date } else { last.date };
                self.confirmations.retain(|known| known.key != row.key || known.date != dated);
                accepted.push(last.with(dated, true));
            }
        }
        self.weigh(&[], &mut accepted, counts);
        accepted
    }

    /// Accepts the records of `feed` that change something. Each confirmation is weighed again with
    /// them, since a late version may now lie before it.
    fn weigh(&mut self, feed: &[Row], accepted: &mut Vec<Row>, counts: &mut Counts) {
        let entity = self.entity;
        let stored = self.tiers.concat();
        let is_fed = |row: &Row| feed.iter().any(|fed| entity.order(fed) == entity.order(row));
        let confirmations = std::mem::take(&mut self.confirmations);
        for row in self.merged([&confirmations, feed].concat()) {
            let count = match self.in_force(&stored, accepted, &row, row.date) {
                _ if entity.kind == Kind::Event => &mut counts.new,
                Some(old) if old.says_the_same(&row) => {
                    counts.unchanged += u64::from(is_fed(&row));
                    self.confirmations
                        .extend((entity.own_dates && old.date != row.date).then_some(row));
                    continue;
                }
                // Only a version that has just arrived makes a change of a confirmation.
                old if !is_fed(&row)
                    && !old.as_ref().is_some_and(|old| {
                        accepted.iter().any(|new| entity.order(new) == entity.order(old))
                    }) =>
                {
                    self.confirmations.push(row);
                    continue;
                }
                _ if row.deleted => &mut counts.deleted,
                Some(old) if !old.deleted => &mut counts.changed,
                _ => &mut counts.new,
            };
            *count += 1;
            counts.inserted += u64::from(!is_fed(&row));
            accepted.push(row);
        }
    }

    /// Takes out of `history` what ended before `cut_off`.
    fn expire(&mut self, cut_off: Date) -> Vec<Row> {
        let entity = self.entity;
        let is_held = |row: &Row| entity.held.contains(&entity.common_key(row));
        self.confirmations.retain(|row| row.date >= cut_off || is_held(row));
        let history = self.tiers[0].clone();
        let has_ended = |row: &Row| match entity.kind {
            Kind::Snapshot => {
                row.deleted && row.date < cut_off
                    || history.iter().any(|later| {
                        later.key == row.key && row.date < later.date && later.date <= cut_off
                    })
            }
            _ => row.date < cut_off,
        };
        self.tiers[0].extract_if(.., |row| has_ended(row) && !is_held(row)).collect()
    }

    /// Returns how many stored records had the common key.
    pub fn erase(&mut self, key: &[Value]) -> u64 {
        let has_key = |row: &mut Row| row.key.starts_with(key);
        self.erased.push(key.to_vec());
        self.confirmations.retain_mut(|row| !has_key(row));
        self.tiers.iter_mut().map(|tier| tier.extract_if(.., has_key).count() as u64).sum()
    }

    /// Puts `new`, if there is one, in the place of `old`. The result is false if that cannot be done.
    pub fn amend(&mut self, old: &Row, new: Option<&Row>) -> bool {
        let entity = self.entity;
        let is_event = entity.kind == Kind::Event;
        let is_like = |row: &Row, other: &Row| entity.order(row) == entity.order(other);
        let stored = self.merged(self.tiers.concat());
        let is_taken = |new: &Row| {
            let is_live = |row: &Row| entity.kind == Kind::Snapshot || !row.deleted;
            !is_event
                && !is_like(new, old)
                && stored.iter().any(|row| is_like(row, new) && is_live(row))
        };
        if self.erased.contains(&entity.common_key(old)) {
            return true;
        } else if !stored.iter().any(|row| row.bytes == old.bytes) || new.is_some_and(is_taken) {
            return false;
        }
        let mut holders =
            (0..4).filter(|&tier| self.tiers[tier].iter().any(|row| row.bytes == old.bytes));
        let tier = if is_event { holders.next() } else { holders.next_back() }.unwrap();
        let mut position = self.tiers[tier].iter().position(|row| row.bytes == old.bytes).unwrap();
        self.tiers[tier].remove(position);
        for rows in self.tiers.iter_mut().filter(|_| !is_event) {
            rows.retain(|row| !is_like(row, old) && !new.is_some_and(|new| is_like(row, new)));
        }
        let confirms = |known: &Row, row: &Row| known.key == row.key && known.says_the_same(row);
        self.confirmations
            .retain(|known| !confirms(known, old) || new.is_some_and(|new| confirms(known, new)));
        if let Some(new) = new {
            if !is_event || new.key != old.key {
                position =
                    self.tiers[tier].partition_point(|row| entity.order(row) <= entity.order(new));
            }
            self.tiers[tier].insert(position, new.clone());
        }
        true
    }

    pub fn roll(
        &mut self,
        date: Date,
        due: Tier,
        into: Option<Tier>,
        feed: Option<Vec<Row>>,
        rejected: u64,
    ) -> Counts {
        let mut counts = Counts::default();
        counts.rejected = rejected;
        counts.deletes_suspended = self.entity.full && rejected > 0;
        counts.opening = self.tiers.concat().len() as u64;
        let accepted = feed.map(|feed| self.accept(date, feed, &mut counts)).unwrap_or_default();
        let into = into.unwrap_or(Tier::Weekly);
        let mut arriving: [Vec<Row>; 4] = Default::default();
        let target = due.min(into) as usize;
        for younger in &mut self.tiers[target + 1..] {
            arriving[target].append(younger);
        }
        arriving[into as usize].extend(accepted);
        let retained_days = self.entity.retained_days.filter(|_| target == Tier::History as usize);
        let sifts_history = retained_days.is_some() && !self.tiers[target].is_empty();
        let is_written = |(tier, rows): &(Tier, Vec<Row>)| {
            !rows.is_empty() || sifts_history && *tier == Tier::History
        };
        for (tier, rows) in Tier::ALL.into_iter().zip(arriving).filter(is_written) {
            let all = [self.tiers[tier as usize].clone(), rows].concat();
            let mut rows = self.merged(all.clone());
            counts.superseded += (all.len() - rows.len()) as u64;
            if tier == Tier::History && self.entity.kind == Kind::Current {
                counts.purged = rows.extract_if(.., |row| row.deleted).count() as u64;
            }
            self.tiers[tier as usize] = rows;
            counts.written.push(tier);
        }
        self.expired = retained_days
            .map(|days| self.expire(date - jiff::Span::new().days(days)))
            .unwrap_or_default();
        counts.expired = self.expired.len() as u64;
        counts.purged += counts.expired;
        counts.tiers = Tier::ALL.map(|tier| (tier, self.tiers[tier as usize].len() as u64)).into();
        counts.closing = counts.tiers.values().sum();
        counts
    }
}
