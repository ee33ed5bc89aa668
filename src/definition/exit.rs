//! The `[exit.NAME]` tables.

use std::path::Path;

use typed_index_collections::TiSlice;

use super::Checker;
use super::fields::Fields;
use super::syntax::Charset;
use super::syntax::{ExitTable, Text, Threads};
use crate::codec::CodePage;
use crate::exit::{Declaration, Kind};
use crate::ids::{EntityId, ExitId};
use crate::merge::Key;
use crate::source::suggest;
use crate::view::{EntityFacts, FileFacts, Keying};

const DEFAULT_MAX_REPEATS: u32 = 100_000;

impl Checker {
    pub(super) fn exit(
        &mut self,
        root: &Path,
        name: &Text,
        table: &ExitTable,
        entities: &TiSlice<EntityId, EntityFacts>,
    ) -> Declaration {
        let kind = *table.kind.get_ref();
        let has_buffer = kind != Kind::Identify && table.delivers.is_none();
        let misplaced = [
            (
                table.delivers.as_ref().filter(|_| kind != Kind::Source),
                "only a source exit delivers an entity",
            ),
            (
                table.copybook.iter().chain(&table.key).next().filter(|_| kind != Kind::Lookup),
                "only a lookup exit has a layout of its own",
            ),
            (
                table.reads.first().filter(|_| !has_buffer),
                "this exit runs before the merge, so it has no buffer to read",
            ),
            (
                table.entities.first().filter(|_| kind == Kind::Lookup || table.delivers.is_some()),
                "this exit cannot insert records",
            ),
            (
                table.symbol.as_ref().filter(|_| table.library.is_none()),
                "there is no `library` to have this symbol",
            ),
        ];
        for (setting, why) in misplaced {
            if let Some(setting) = setting {
                self.reject(setting, why);
            }
        }
        let family = |name: &Text| {
            entities
                .iter()
                .find(|own| own.name.eq_ignore_ascii_case(name.get_ref()))
                .map(|own| own.family)
        };
        let mut used = table
            .reads
            .iter()
            .chain(&table.entities)
            .filter_map(|name| Some((name, family(name)?)));
        if let Some((other, _)) =
            used.next().and_then(|(_, first)| used.find(|&(_, own)| own != first))
        {
            self.reject(other, "an exit runs in one merge, so its entities must be of one family");
        }
        let mut find = |name: &Text| {
            let found =
                entities.position(|entity| entity.name.eq_ignore_ascii_case(name.get_ref()));
            let help = || suggest(name.get_ref(), entities.iter().map(|entity| &entity.name));
            let found = found
                .ok_or_else(|| self.error(name, "there is no entity of this name").help(help()));
            self.errors.keep(found)
        };
        let symbol = table
            .symbol
            .as_ref()
            .map_or_else(|| name.get_ref().replace('-', "_"), |symbol| symbol.get_ref().clone());
        Declaration {
            name: name.get_ref().clone(),
            kind,
            library: table.library.as_ref().map(|path| (root.join(path), symbol)),
            parameter: table.parameter.clone(),
            is_serial: table.threads == Threads::One,
            is_ascii: table.charset == Some(Charset::Ascii),
            max_repeats: table.max_repeats.unwrap_or(DEFAULT_MAX_REPEATS),
            reads: table.reads.iter().filter_map(&mut find).collect(),
            entities: table.entities.iter().filter_map(&mut find).collect(),
            delivers: table.delivers.as_ref().and_then(find),
        }
    }

    /// To views, a lookup exit is a file that only LOOKUP can use.
    pub(super) fn exit_as_file(
        &mut self,
        root: &Path,
        exit: ExitId,
        name: &Text,
        table: &ExitTable,
        codepage: &CodePage,
    ) -> Option<FileFacts> {
        let Some(copybook) = &table.copybook else {
            self.reject(&table.kind, "a lookup exit needs a `copybook` for its answers");
            return None;
        };
        let shape = self.shape(root, copybook, &table.reading(), codepage)?;
        let mut fields = Fields::new(&shape.schema.layout, codepage, self);
        let key = Key::alone(
            table.key.iter().filter_map(|name| fields.key(name)).collect(),
            codepage.clone(),
        );
        Some(FileFacts {
            name: name.get_ref().clone(),
            shape,
            keying: Keying { key, effective: None, until: None },
            exit: Some(exit),
        })
    }
}
