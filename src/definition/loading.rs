//! What the definition says about a master file that `load` adopts.

use std::path::PathBuf;
use std::sync::Arc;

use super::checker::Checker;
use super::entity::Entity;
use super::intake::Intake;
use super::syntax::{Document, EntityTable};
use super::whole::Definition;
use crate::convert::encode::EncodeOptions;
use crate::copybook::CopybookOptions;
use crate::error::Result;
use crate::record::Recfm;
use crate::view::{Mover, Shape};

impl Definition {
    fn table_of(&self, entity: &Entity) -> Result<EntityTable> {
        let mut tables = Document::parse(&self.text)?.tables()?.entity.into_iter();
        let (_, table) = tables
            .find(|(name, _)| *name.get_ref() == entity.name)
            .expect("it was read from there");
        Ok(table)
    }

    /// The entity's copybook, and how it is read.
    pub fn copybook_of(&self, entity: &Entity) -> Result<(PathBuf, CopybookOptions)> {
        let table = self.table_of(entity)?;
        let mut options = table.reading().options;
        options.include.iter_mut().for_each(|folder| *folder = self.root.join(&folder));
        Ok((self.root.join(table.copybook.get_ref()), options))
    }

    /// The intake of a master file in `shape`, which may have the header and trailer of the feed.
    pub fn load_intake(&self, entity: &Entity, shape: Arc<Shape>, recfm: Recfm) -> Result<Intake> {
        let feed = self.table_of(entity)?.feed;
        let [header, trailer] = [feed.header, feed.trailer].map(|table| {
            let mut checker = Checker::new(Arc::clone(&self.text));
            let mut control = checker.control(&self.root, &table?, &shape, recfm)?;
            // The totals may name fields that only the feed's own layout has.
            if checker.errors.len() > 0 {
                control.figures.retain(|figure| figure.is_plain_count);
            }
            (recfm != Recfm::F || control.shape.len() <= shape.len()).then_some(control)
        });
        let mover = (!shape.is_same(&entity.shape))
            .then(|| Mover::new("to load", &shape, &entity.facts(), &entity.span));
        Ok(Intake {
            mover: mover.transpose()?,
            shape,
            recfm,
            header,
            trailer,
            max_rejects: 0,
            numerics: Vec::new(),
            identify: None,
            pinned: EncodeOptions::default(),
        })
    }
}
