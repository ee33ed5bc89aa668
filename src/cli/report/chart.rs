//! A small bar chart for each entity, of what each recent date changed.

use std::fmt::Display;

use maud::{Markup, html};

use crate::common::grouped;
use crate::{Date, Report};

const KINDS: [&str; 3] = ["new", "changed", "deleted"];
const MAX_DATES: usize = 31;
/// More bars than this have no room for a label each.
const MAX_LABELS: usize = 8;
const WIDTH: f64 = 260.0;
const BASELINE: f64 = 104.0;
const TALLEST: f64 = 88.0;

pub fn legend(names: impl IntoIterator<Item = impl Display>) -> Markup {
    html! { @for name in names { span.key { i class=(name) {} (name) } } }
}

/// A chart for each entity of the last of `rolls`, which are oldest first.
pub fn changes(rolls: &[&Report]) -> Markup {
    let dates: Vec<_> = rolls.chunk_by(|a, b| a.date == b.date).collect();
    let dates = &dates[dates.len().saturating_sub(MAX_DATES)..];
    let bar = |entity: &String, rolls: &[&Report]| {
        let counts = rolls.iter().filter_map(|roll| roll.entities.get(entity));
        let sums = counts.fold([0; 3], |[new, changed, deleted], counts| {
            let gone = counts.deleted + counts.implied_deletes;
            [new + counts.new, changed + counts.changed, deleted + gone]
        });
        (rolls[0].date, sums)
    };
    html! {
        p { (legend(KINDS)) }
        div.row {
            @for entity in rolls.last().iter().flat_map(|report| report.entities.keys()) {
                @let bars: Vec<_> = dates.iter().map(|rolls| bar(entity, rolls)).collect();
                figure { figcaption { (entity) } (draw(&bars)) }
            }
        }
    }
}

fn draw(bars: &[(Date, [u64; 3])]) -> Markup {
    let most = bars.iter().map(|(_, counts)| counts.iter().sum()).max().unwrap_or(0_u64).max(1);
    let height = |count: u64| TALLEST * count as f64 / most as f64;
    let step = WIDTH / bars.len().max(4) as f64;
    let every = bars.len().div_ceil(MAX_LABELS);
    let at = |value: f64| format!("{value:.1}");
    html! {
        svg role="img" width=(WIDTH) height=(BASELINE + 16.0) {
            line.axis x1="0" x2=(WIDTH) y1=(BASELINE) y2=(BASELINE) {}
            @for (place, (date, counts)) in bars.iter().enumerate() {
                @let left = step * place as f64;
                @let total = counts.iter().sum::<u64>();
                @for (kind, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                    @let top = BASELINE - height(counts[..=kind].iter().sum());
                    rect class=(KINDS[kind]) x=(at(left + 0.15 * step)) width=(at(0.7 * step))
                        y=(at(top)) height=(at(height(count).max(1.0))) {
                        title { (date) ": " (grouped(count)) " " (KINDS[kind]) }
                    }
                }
                @if (bars.len() - 1 - place).is_multiple_of(every) {
                    @let middle = at(left + step / 2.0);
                    text.tick x=(middle) y=(at(BASELINE - height(total) - 4.0)) { (brief(total)) }
                    text.tick x=(middle) y=(BASELINE + 12.0) { (date.strftime("%m-%d")) }
                }
            }
        }
    }
}

/// A count in about four characters.
fn brief(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..10_000_000 => format!("{}k", (count + 500) / 1000),
        _ => format!("{}M", (count + 500_000) / 1_000_000),
    }
}
