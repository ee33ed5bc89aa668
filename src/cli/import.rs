//! `import`: a repository from a Workbench export.

use super::args;
use super::console::{Done, print, tell, tell_warnings};
use super::render::command_for;
use crate::common::{counted, grouped};
use crate::import::{Import, Imported, LeftOut};
use crate::{Result, Settings};

pub fn import(args: args::Import, settings: &Settings) -> Result<Done> {
    let mut request = Import::new(args.export, &args.out);
    request.merge_parm = args.merge_parm;
    let Imported { views, left_out, inputs, warnings, .. } =
        crate::import::import(&request, settings)?;
    tell_warnings(&warnings);
    for LeftOut { id, name, reason, .. } in &left_out {
        tell(&format!("warning: view {id}, {name}, is left out: {reason}"));
    }
    let all = counted((views + left_out.len()) as u64, "view");
    let mut text =
        format!("Imported {} of {all} into {}.\n", grouped(views as u64), args.out.display());
    if views > 0 {
        text += "\nPut these files in their places, and check their `lrecl` and `recfm` in keyroll.toml:\n";
        text.extend(inputs.iter().map(|path| format!("  {}\n", path.display())));
        text += &format!("\nThen run the views:\n  {} run --out results\n", command_for(&args.out));
    }
    print(&text).map(|done| if left_out.is_empty() { done } else { Done::ButLook })
}
