//! `--where` on plain files.

use crate::convert::Description;
use crate::error::Result;
use crate::record::{Origin, Records, Scratch, Spool, each_block};
use crate::view::{Filter, Shape};

/// The filter for `condition`, if there is one.
pub fn filter(condition: Option<&str>, description: &Description) -> Result<Option<Filter>> {
    let new = |condition| {
        let shape = Shape::new(description.schema.clone(), description.schema.layout.len);
        Filter::new(condition, &shape, jiff::ZonedDateTime::now().date())
    };
    condition.map(new).transpose()
}

/// Those of `records` that `filter` keeps.
pub fn sifted(records: &dyn Records, filter: &Filter) -> Result<Spool> {
    let origin = records.origin();
    let record_len = records.record_len();
    let name = format!("{} (after --where)", origin.name);
    let mut spool = Spool::new(Origin::new(name, None), record_len, &Scratch::system())?;
    let mut kept = Vec::new();
    let mut first = 0;
    each_block(records, 1, |block| {
        kept.clear();
        filter.sift(block, record_len, first, &origin, &mut kept)?;
        first += (block.len() / record_len) as u64;
        spool.file.append(&kept)
    })?;
    Ok(spool)
}
