//! Texts: where their bytes lie, and how they are joined, cut and stored.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::builder::{Lowering, Place, power_of_ten, refer_to};
use super::facts::Fact;
use crate::codec::load_word;
use crate::view::field::{Coding, Field};
use crate::view::program::{Number, Text};
use crate::view::run::native::callbacks;
use crate::view::run::native::scales::MAX_SCALE;

/// The room for a text whose length only the interpreter knows.
const ASKED_BYTES: usize = 256;
/// Longer texts are compared by the interpreter.
const MAX_COMPARED_BYTES: usize = 128;
/// The words of a longer text are read anew each time.
const MAX_REMEMBERED_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: Place,
    /// Its length, or else the bound on the `varying` one.
    pub most: usize,
    varying: Option<Value>,
    constant: Option<&'a [u8]>,
}

impl Span<'_> {
    fn fixed(start: Place, len: usize) -> Self {
        Self { start, most: len, varying: None, constant: None }
    }

    /// Up to `len` bytes from `offset`, if its length is fixed.
    pub fn part(self, offset: usize, len: usize) -> Option<Self> {
        let offset = offset.min(self.most);
        let len = len.min(self.most - offset);
        let constant = self.constant.map(|bytes| &bytes[offset..][..len]);
        self.varying
            .is_none()
            .then_some(Self { constant, ..Self::fixed(self.start.plus(offset), len) })
    }
}

fn constant_len(number: &Number) -> Option<usize> {
    u16::try_from(number.whole_constant()?).ok().map(usize::from)
}

impl<'a> Lowering<'_, 'a> {
    pub fn text(&mut self, text: &'a Text) -> Option<Span<'a>> {
        self.plain_text(text).or_else(|| {
            let start = self.take_scratch(ASKED_BYTES)?;
            let reference = refer_to(&mut self.references.texts, text);
            let room = [self.word(start.offset.into()), self.count(ASKED_BYTES)];
            let len = self.ask(callbacks::text, reference, &room);
            Some(Span { varying: Some(len), ..Span::fixed(start, ASKED_BYTES) })
        })
    }

    /// A text that needs no help from the interpreter, except perhaps for its parts.
    fn plain_text(&mut self, text: &'a Text) -> Option<Span<'a>> {
        match text {
            Text::Constant(bytes) => Some(self.constant_text(bytes)),
            Text::Parameter(at) => Some(self.constant_text(&self.stage.run.parameters[*at])),
            Text::Field(field) if field.coding != Coding::Rare => {
                Some(Span::fixed(self.place(field)?, field.len))
            }
            Text::Join(parts) => {
                let parts: Option<Vec<_>> = parts.iter().map(|part| self.text(part)).collect();
                self.join(&parts?)
            }
            Text::Part(whole, first, len) => {
                let offset = constant_len(first)?.checked_sub(1)?;
                let len = len.as_ref().map_or(Some(None), |len| constant_len(len).map(Some))?;
                let whole = self.text(whole)?;
                let Some(len) = len else { return whole.part(offset, usize::MAX) };
                let part = self.padded(whole, offset + len)?;
                part.part(offset, len)
            }
            Text::Right(whole, len) => {
                let len = constant_len(len)?;
                let whole = self.plain_text(whole)?;
                whole.part(whole.most.checked_sub(len)?, len)
            }
            Text::Trim(whole) => {
                let whole = self.text(whole)?;
                Some(self.trimmed(whole))
            }
            Text::Spelled(operands) => self.spelled(&operands[0], constant_len(&operands[1])?),
            _ => None,
        }
    }

    /// A whole field without a sign, in at least as many digits as its picture has.
    fn spelled(&mut self, number: &Number, len: usize) -> Option<Span<'a>> {
        let Number::Field(field) = number else { return None };
        let Coding::Number(kind, _) = field.coding else { return None };
        if kind.signed || !(kind.digits.into()..=MAX_SCALE as usize).contains(&len) {
            return None;
        }
        let value = self.field_number(field)?.whole()?;
        self.require_within(value, 0, power_of_ten(len as i32) - 1);
        let start = self.take_scratch(len)?;
        self.write_zoned(value, self.stage.run.program.catalog.codepage.digits(), start, len);
        Some(Span::fixed(start, len))
    }

    fn constant_text(&mut self, bytes: &'a [u8]) -> Span<'a> {
        let start = Place::at(self.address_of(bytes.as_ptr()));
        Span { constant: Some(bytes), ..Span::fixed(start, bytes.len()) }
    }

    fn len_of(&mut self, span: Span) -> Value {
        span.varying.unwrap_or_else(|| self.count(span.most))
    }

    /// The text with a fixed length of at least `len`, made up with spaces.
    fn padded(&mut self, span: Span<'a>, len: usize) -> Option<Span<'a>> {
        if span.varying.is_none() && span.most >= len {
            return Some(span);
        }
        let start = self.take_scratch(len)?;
        self.fill(start, self.space(), len);
        match span.varying {
            Some(own) => {
                let most = self.count(len);
                let kept = self.ins().umin(own, most);
                self.copy_some(start, span.start, kept);
            }
            None => self.copy(start, span.start, span.most),
        }
        Some(Span::fixed(start, len))
    }

    /// The parts, one after another in the scratch room.
    fn join(&mut self, parts: &[Span]) -> Option<Span<'a>> {
        let most = parts.iter().map(|part| part.most).sum();
        let start = self.take_scratch(most)?;
        let mut end = start;
        for part in parts {
            match part.varying {
                Some(len) => {
                    self.copy_some(end, part.start, len);
                    end.base = self.ins().iadd(end.base, len);
                }
                None => {
                    self.copy(end, part.start, part.most);
                    end = end.plus(part.most);
                }
            }
        }
        let varying = (end.base != start.base).then(|| {
            let [start, end] = [start, end].map(|place| self.address(place));
            self.ins().isub(end, start)
        });
        Some(Span { varying, ..Span::fixed(start, most) })
    }

    fn trimmed(&mut self, span: Span<'a>) -> Span<'a> {
        let start = self.address(span.start);
        let len = self.len_of(span);
        let end = self.ins().iadd(start, len);
        let end = self.past_spaces(end, start, -1);
        let start = self.past_spaces(start, end, 1);
        Span {
            varying: Some(self.ins().isub(end, start)),
            ..Span::fixed(Place::at(start), span.most)
        }
    }

    /// Moves an address by `step` over spaces, but not beyond `bound`.
    fn past_spaces(&mut self, address: Value, bound: Value, step: i64) -> Value {
        let [check, look, done] = self.blocks();
        let at = self.builder.append_block_param(check, I64);
        self.ins().jump(check, &[address.into()]);
        self.builder.switch_to_block(check);
        let is_at_bound = self.ins().icmp(IntCC::Equal, at, bound);
        self.ins().brif(is_at_bound, done, &[], look, &[]);
        self.builder.switch_to_block(look);
        let byte = self.load_word(Place { offset: step.min(0) as i32, ..Place::at(at) }, 1);
        let space = i64::from(self.space());
        let is_space = self.ins().icmp_imm(IntCC::Equal, byte, space);
        let next = self.ins().iadd_imm(at, step);
        self.ins().brif(is_space, check, &[next.into()], done, &[]);
        self.builder.switch_to_block(done);
        at
    }

    /// A text of fixed length as words that compare as it does, made up with spaces to `len` bytes.
    pub fn words_of(&mut self, span: Span, len: usize) -> Option<Vec<Value>> {
        let spaces = u64::from_be_bytes([self.space(); 8]);
        let word = |start| {
            let part = span.part(start, 8).filter(|_| len <= MAX_COMPARED_BYTES)?;
            let unused_bits = 64 - 8 * part.most as u32;
            let padding = spaces.checked_shr(64 - unused_bits).unwrap_or(0);
            Some(match part.constant {
                _ if part.most == 0 => self.word(spaces as i64),
                Some(bytes) => self.word((load_word(bytes) << unused_bits | padding) as i64),
                None => {
                    let read = |own: &mut Self| {
                        let word = own.load_word(part.start, part.most);
                        let word = own.ins().ishl_imm(word, i64::from(unused_bits));
                        own.ins().bor_imm(word, padding as i64)
                    };
                    let Place { base: record, offset, .. } = part.start;
                    if len <= MAX_REMEMBERED_BYTES && self.facts.has_value(record) {
                        self.fact(Fact::Word { record, offset, len: part.most }, read)
                    } else {
                        read(self)
                    }
                }
            })
        };
        (0..len.max(1)).step_by(8).map(word).collect()
    }

    pub fn set_text(&mut self, field: &Field, text: &'a Text) -> Option<()> {
        let span =
            (field.coding == Coding::Text { justified: false }).then(|| self.text(text))??;
        if span.most > field.len {
            let start = self.address(span.start);
            let len = self.len_of(span);
            let room = self.count(field.len);
            let kept = self.ins().umin(len, room);
            let [kept_end, end] = [kept, len].map(|len| self.ins().iadd(start, len));
            let end = self.past_spaces(end, kept_end, -1);
            let is_rest_blank = self.ins().icmp(IntCC::Equal, end, kept_end);
            self.require(is_rest_blank);
        }
        let span = span.part(0, field.len).or_else(|| self.padded(span, field.len))?;
        let place = self.place_to_change(field)?;
        self.copy(place, span.start, span.most);
        self.fill(place.plus(span.most), self.space(), field.len - span.most);
        Some(())
    }

    pub fn let_text(&mut self, variable: usize, text: &'a Text) -> Option<()> {
        let span = self.plain_text(text)?;
        let span = self.join(&[span])?;
        let bytes = [self.word(span.start.offset.into()), self.len_of(span)];
        self.call(callbacks::let_text, variable, &bytes);
        Some(())
    }
}
