//! A kind of record, as views see it: its layout, its code page and its length.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::codec::{CodePage, Dialect, Notation};
use crate::convert::{Schema, Transcoder};
use crate::copybook::{self, Copybook, Item, ItemId, Layout, Literal, SourceFormat};
use crate::error::{Error, Result};
use crate::source::SourceFile;

#[derive(Debug)]
pub struct Shape {
    pub schema: Schema,
    /// A record of spaces and zeros. Its length is every record's.
    pub initial: Vec<u8>,
    /// The shape without the fields that keyroll stores after the user's record, if it has any.
    bare: Option<Arc<Self>>,
    /// The way into ASCII and back, once an exit has needed it.
    pub(super) transcoder: OnceLock<Transcoder>,
}

impl Shape {
    pub fn new(schema: Schema, record_len: usize) -> Arc<Self> {
        let layout = &schema.layout;
        let bare = (layout.appended > 0).then(|| {
            let bare = schema.for_layout(layout.without_appended()).expect("it has fewer items");
            Self::new(bare, layout.spare_bytes(record_len).end)
        });
        let initial = vec![schema.dialect.codepage.space(); record_len];
        let mut shape = Self { schema, initial, bare, transcoder: OnceLock::new() };
        shape.initialise(&shape.schema.layout.top.clone(), 0, &shape.schema.layout.moving_tables());
        Arc::new(shape)
    }

    /// The shape that a free-format copybook describes.
    pub fn parse(text: &str, codepage: &CodePage) -> Result<Arc<Self>> {
        let options = copybook::CopybookOptions {
            source_format: Some(SourceFormat::Free),
            only_warns: true,
            ..Default::default()
        };
        let layout = Copybook::parse(Path::new(""), SourceFile::new("", text), &options)?.layout;
        let len = layout.len;
        let dialect = Dialect { codepage: codepage.clone(), ..Dialect::default() };
        Ok(Self::new(Schema::new(layout, dialect, &[])?, len))
    }

    /// A stand-in for a layout that is not known.
    pub fn without_fields(codepage: &CodePage) -> Arc<Self> {
        let dialect = Dialect { codepage: codepage.clone(), ..Dialect::default() };
        Self::new(Schema::new(Layout::default(), dialect, &[]).expect("it has no rules"), 1)
    }

    /// The same layout in another code page.
    pub fn in_page(&self, codepage: &CodePage) -> Arc<Self> {
        let mut schema = self.schema.clone();
        schema.dialect.codepage = codepage.clone();
        Self::new(schema, self.len())
    }

    /// The same layout with `when` as its rules.
    pub fn with_when(&self, when: &[String]) -> Result<Arc<Self>> {
        Ok(Self::new(self.schema.with_when(when)?, self.len()))
    }

    /// The same layout in records that begin as `initial`, which may be longer.
    pub(super) fn with_initial(&self, initial: Vec<u8>) -> Arc<Self> {
        let schema = self.schema.clone();
        Arc::new(Self { schema, initial, bare: None, transcoder: OnceLock::new() })
    }

    /// This layout with a field of keyroll's own after each record.
    pub fn with_appended(&self, name: &str, picture: &str) -> Result<Arc<Self>> {
        let field = Self::parse(&format!("77 {name} PIC {picture}."), self.codepage())?;
        let mut layout = self.schema.layout.clone();
        layout.append(&field.schema.layout, self.len());
        let len = layout.record_len(None).map_err(|problem| Error::refused(problem, None))?;
        Ok(Self::new(self.schema.for_layout(layout)?, len))
    }

    /// The user's own layout, without any fields that keyroll has appended.
    pub fn bare(self: &Arc<Self>) -> &Arc<Self> {
        self.bare.as_ref().unwrap_or(self)
    }

    pub fn len(&self) -> usize {
        self.initial.len()
    }

    pub fn codepage(&self) -> &CodePage {
        &self.schema.dialect.codepage
    }

    /// A record that is all spaces but for `group`, which has its VALUE clauses, or else spaces and zeros.
    /// Without a `group`, that goes for all items that redefine no other.
    pub fn with_values(&self, group: Option<ItemId>) -> Result<Vec<u8>, String> {
        let Schema { layout, dialect, .. } = &self.schema;
        let mut record = vec![dialect.codepage.space(); self.len()];
        let is_inside = |id| group.is_none_or(|group| layout.lineage(id).any(|own| own == group));
        let is_overlaid = |id| {
            layout
                .lineage(id)
                .take_while(|&own| Some(own) != group)
                .any(|own| layout[own].redefines.is_some())
        };
        for (id, item) in layout.stored().filter(|&(id, _)| is_inside(id) && !is_overlaid(id)) {
            let has_value = |own: ItemId| layout[own].value.is_some();
            let is_zero =
                item.name.is_some() && !item.class.is_text() && !layout.lineage(id).any(has_value);
            let Some(literal) = item.value.as_ref().or(is_zero.then_some(&Literal::Zero)) else {
                continue;
            };
            for place in layout.places(id, &[], "").unwrap_or_default() {
                dialect.write_literal(&item.class, literal, &mut record[place.bytes]).map_err(
                    |problem| {
                        format!(
                            "the VALUE {literal} of `{}` cannot be used: {problem}",
                            item.label()
                        )
                    },
                )?;
            }
        }
        Ok(record)
    }

    /// Sets `items` to spaces and zeros. Like COBOL's INITIALIZE, it passes over FILLER and over
    /// items that redefine others. It also leaves spaces where the size of a table decides what
    /// lies there.
    fn initialise(&mut self, items: &[ItemId], shift: usize, moving_tables: &[ItemId]) {
        for &id in items {
            let Schema { layout, dialect, .. } = &self.schema;
            let item = &layout[id];
            let moves_it = |&table: &ItemId| table == id || layout.moves(table, id);
            if item.redefines.is_some() || moving_tables.iter().any(moves_it) {
                continue;
            }
            let first = item.offset + shift..item.offset + shift + item.entry_len;
            let all = item.len();
            if !item.children.is_empty() {
                self.initialise(&item.children.clone(), shift, moving_tables);
            } else if item.name.is_some() {
                let out = &mut self.initial[first.clone()];
                let zero = (!item.class.is_text()).then(|| {
                    dialect.write(&item.class, "0", Notation::Plain, out, &mut Vec::new())
                });
                if zero != Some(Ok(())) {
                    dialect.blank(&item.class, out);
                }
            }
            for start in (first.end..first.start + all).step_by(first.len().max(1)) {
                self.initial.copy_within(first.clone(), start);
            }
        }
    }

    /// Whether the two have the same fields in the same places, whatever their 01s are called.
    pub fn has_layout_of(&self, other: &Self) -> bool {
        let same = |(a, b): (&Item, &Item)| {
            (a.offset, a.entry_len, a.entries(), &a.class)
                == (b.offset, b.entry_len, b.entries(), &b.class)
                && a.label().eq_ignore_ascii_case(b.label())
                && self.counter(a) == other.counter(b)
        };
        self.len() == other.len()
            && self.fields().count() == other.fields().count()
            && self.fields().zip(other.fields()).all(same)
    }

    /// The offset of a table's DEPENDING ON field, if the fields after the table move.
    fn counter(&self, table: &Item) -> Option<usize> {
        let layout = &self.schema.layout;
        table
            .occurs
            .as_ref()?
            .depending_on
            .filter(|_| !layout.fixed_tables)
            .map(|counter| layout[counter].offset)
    }

    /// Whether a record of one is a record of the other as it stands.
    pub fn is_same(&self, other: &Self) -> bool {
        self.has_layout_of(other) && self.schema.dialect == other.schema.dialect
    }

    fn fields(&self) -> impl Iterator<Item = &Item> {
        let items = self.schema.layout.stored().map(|(_, item)| item);
        items.filter(|item| item.children.is_empty() || item.occurs.is_some())
    }

    /// A copybook for a file of these records.
    pub fn copybook(&self, name: &str) -> String {
        let heading =
            format!("      * Records of {} bytes, in code page {}.\n", self.len(), self.codepage());
        format!("      * {name}\n{heading}{}", self.schema.layout.listing())
    }
}
