//! Makes the moves that depend on a record's type, or whose targets share bytes.
//!
//! Where `when` picks one branch, that is moved. Elsewhere every branch is, and the result is then
//! read back: if one field has spoilt another, the record is bad data.

use std::ops::Range;

use super::general::{RecordPair, with_advice};
use crate::codec::Value;
use crate::convert::BranchRule;
use crate::copybook::{Class, ItemId, Number, Storage};
use crate::error::{DataError, Hex};
use crate::view::access::Slots;
use crate::view::fault::{Fault, FaultResult, bad_data, invalid};
use crate::view::field::Field;
use crate::view::moves::{BranchMove, Branched, Choice, Move, MoveKind, Pick};

/// One field of the target, and what it must hold.
struct Claim<'m> {
    planned: &'m Move,
    source: Range<usize>,
    target: Range<usize>,
    /// The bytes that the move alone would give it, or the reason why there are none.
    bytes: FaultResult<Vec<u8>>,
    is_source_valid: bool,
}

/// What a field says, with its characters if it is text. Invalid bytes say as little as blanks.
fn reading(field: &Field, bytes: &[u8]) -> (Value, Vec<u8>) {
    let mut text = Vec::new();
    (field.about.dialect.read(&field.about.class, bytes, &mut text).unwrap_or(Value::Null), text)
}

fn is_empty(field: &Field, bytes: &[u8]) -> bool {
    match reading(field, bytes) {
        (Value::Number(number), _) => number.units == 0,
        (Value::Text { .. }, text) => text.is_empty(),
        (other, _) => other == Value::Null,
    }
}

impl Claim<'_> {
    fn is_met_by(&self, found: &[u8]) -> bool {
        let Move { to, kind, .. } = self.planned;
        self.bytes.as_ref().is_ok_and(|wanted| {
            wanted == found
                || !matches!(kind, MoveKind::Area) && reading(to, wanted) == reading(to, found)
        })
    }

    fn is_valid_packed(&self, source: &[u8]) -> bool {
        let from = &self.planned.from;
        matches!(from.about.class, Class::Number(Number { storage: Storage::Packed, .. }))
            && reading(from, &source[self.source.clone()]).0 != Value::Null
    }

    /// Whether it is text only in name: it has control characters, and all of them are bytes of
    /// the valid packed numbers at `numbers`.
    fn is_really_numbers(&self, source: &[u8], numbers: &[Range<usize>]) -> bool {
        let Move { from, kind, is_doubtful, .. } = self.planned;
        let page = &from.about.dialect.codepage;
        let len = page.trim(&source[self.source.clone()]).len();
        let mut controls = (self.source.start..self.source.start + len)
            .filter(|&at| page.character(source[at]).is_none_or(char::is_control))
            .peekable();
        *is_doubtful
            && from.about.class.is_text()
            && !matches!(kind, MoveKind::Area)
            && controls.peek().is_some()
            && controls.all(|at| numbers.iter().any(|bytes| bytes.contains(&at)))
    }
}

impl RecordPair<'_> {
    #[inline(never)]
    pub fn make_branched(&mut self, branched: &Branched) -> FaultResult<()> {
        let mut picked = vec![None; branched.choices.len()];
        let mut moves = Vec::new();
        for each in &branched.moves {
            if self.has_picks(branched, &each.needs, &mut picked)? {
                moves.push(each);
            }
        }
        if !branched.may_clash {
            return moves.into_iter().try_for_each(|each| self.make(&each.planned));
        }
        let mut claims = Vec::new();
        for each in &moves {
            let is_first_branch = each.branches == moves[0].branches;
            let staked = self.each_entry(&each.planned.tables, &mut |pair| {
                claims.extend(pair.stake(each, is_first_branch)?);
                Ok(())
            });
            // A table of another branch may have any size.
            if !each.planned.is_doubtful {
                staked?;
            }
        }
        self.settle(claims).map_err(with_advice)
    }

    /// Whether the record has all of `needs`. `picked` remembers each choice that has been made.
    fn has_picks(
        &self,
        branched: &Branched,
        needs: &[Pick],
        picked: &mut [Option<ItemId>],
    ) -> FaultResult<bool> {
        for &Pick { choice, branch } in needs {
            let own = match picked[choice] {
                Some(own) => own,
                None => *picked[choice].insert(self.choose(branched, &branched.choices[choice])?),
            };
            if own != branch {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn choose(&self, branched: &Branched, Choice { rules }: &Choice) -> FaultResult<ItemId> {
        let schema = &branched.source.schema;
        BranchRule::pick(rules.iter(), |test| test.holds(schema, self.source)).ok_or_else(|| {
            let field = &rules[0].tests[0].field;
            let problem = format!("no rule of `when` names this {}", field.name);
            DataError::new("", problem)
                .detail("found", Hex(&self.source[field.bytes.clone()]))
                .into()
        })
    }

    /// Makes one move, unless its target reads rightly as it is, and returns its claim.
    fn stake<'m>(
        &mut self,
        each: &'m BranchMove,
        is_first_branch: bool,
    ) -> FaultResult<Option<Claim<'m>>> {
        let planned @ Move { from, to, kind, is_doubtful, .. } = &each.planned;
        let source = self.place(from)?;
        let target = self.place(to)?;
        let before = self.target[target.clone()].to_vec();
        let is_area = matches!(kind, MoveKind::Area);
        let read = from.about.dialect.read(
            &from.about.class,
            &self.source[source.clone()],
            &mut Vec::new(),
        );
        let is_source_valid = is_area || read.is_some();
        let bytes = match self.move_field(planned) {
            Ok(()) => Ok(self.target[target.clone()].to_vec()),
            Err(fault) if !is_doubtful => return Err(fault),
            Err(_) if !is_source_valid && !to.about.class.has_no_blank() => {
                to.about.dialect.blank(&to.about.class, &mut self.target[target.clone()]);
                Ok(self.target[target.clone()].to_vec())
            }
            Err(fault) => Err(fault),
        };
        let claim = Claim { planned, source, target: target.clone(), bytes, is_source_valid };
        // A layout without branches has a field for each, and leaves the others empty.
        let is_unused =
            each.is_always_there && !is_area && is_empty(from, &self.source[claim.source.clone()]);
        if claim.bytes.is_err() || !is_first_branch && (is_unused || claim.is_met_by(&before)) {
            self.target[target].copy_from_slice(&before);
        }
        Ok((!is_unused).then_some(claim))
    }

    /// Puts back what later moves have spoilt, and checks that every claim is then met.
    fn settle(&mut self, mut claims: Vec<Claim>) -> FaultResult<()> {
        let source = self.source;
        let is_carried = |at: &usize| {
            claims.iter().any(|other| other.is_source_valid && other.source.contains(at))
        };
        let loses_bytes = |claim: &&Claim| {
            let blanks = [0, claim.planned.from.about.dialect.codepage.space()];
            !claim.is_source_valid
                && matches!(claim.planned.kind, MoveKind::Text | MoveKind::Number { .. })
                && !claim.source.clone().all(|at| blanks.contains(&source[at]) || is_carried(&at))
        };
        let numbers = claims.iter().filter(|claim| claim.is_valid_packed(source));
        let numbers: Vec<_> = numbers.map(|claim| claim.source.clone()).collect();
        let mut lost = claims.iter().filter(loses_bytes);
        if let Some(claim) = lost.find(|claim| !claim.is_really_numbers(source, &numbers)) {
            return Err(invalid(
                &claim.planned.from,
                claim.source.start,
                &source[claim.source.clone()],
            ));
        }
        claims.retain(|claim| !claim.is_really_numbers(source, &numbers));
        for claim in &claims {
            let field = &mut self.target[claim.target.clone()];
            if let Ok(bytes) = &claim.bytes
                && !claim.is_met_by(field)
            {
                field.copy_from_slice(bytes);
            }
        }
        let Some(at) =
            claims.iter().position(|claim| !claim.is_met_by(&self.target[claim.target.clone()]))
        else {
            return Ok(());
        };
        let unmet = claims.remove(at);
        Err(clash(unmet, &claims))
    }
}

#[cold]
fn clash(unmet: Claim, others: &[Claim]) -> Box<Fault> {
    let Claim { planned, target, bytes, .. } = unmet;
    if let Err(fault) = bytes {
        return fault;
    }
    let overlaps =
        |other: &&Claim| other.target.start < target.end && target.start < other.target.end;
    let rival =
        others.iter().rfind(overlaps).map_or("another field", |other| &other.planned.to.about.name);
    let own = &planned.to.about;
    bad_data(format!(
        "{} and {rival} share bytes in {}, and cannot both keep their values",
        own.name, own.owner
    ))
}
