//! Has a source exit deliver an entity's feed.

use jiff::civil::Date;

use crate::codec::DayNumber;
use crate::definition::Entity;
use crate::error::Result;
use crate::exit::{Call, Code, Pool};
use crate::record::{Origin, Scratch, Spool};

const WRITE_BYTES: usize = 256 << 10;

pub fn deliver(pool: &Pool, entity: &Entity, date: Date, scratch: &Scratch) -> Result<Spool> {
    let declaration = pool.declaration;
    let origin = Origin::new(format!("what the exit `{}` delivered", declaration.name), None);
    let mut spool = Spool::new(origin, entity.shape.len(), scratch)?;
    let mut record = Vec::new();
    let mut unwritten = Vec::new();
    pool.with_instance(|instance| {
        for index in 0.. {
            record.clone_from(&entity.shape.initial);
            entity.shape.hand_to(declaration, &mut record)?;
            let mut call =
                Call::new(&mut record, &declaration.parameter, DayNumber::from(date).0, 0, None);
            if pool.call(instance, &mut call, None, |pulse| pulse.set_record(index))? == Code::Skip
            {
                break;
            }
            declaration.check_len(&record, entity.shape.len(), &entity.name)?;
            entity.shape.take_from(declaration, &mut record, &entity.shape.initial)?;
            entity.shape.check_numbers(declaration, &record, &entity.shape.initial)?;
            unwritten.extend_from_slice(&record);
            if unwritten.len() >= WRITE_BYTES {
                spool.file.append(&unwritten)?;
                unwritten.clear();
            }
        }
        spool.file.append(&unwritten)
    })?;
    Ok(spool)
}
