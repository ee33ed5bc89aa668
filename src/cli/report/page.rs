//! The control report as one HTML page. It has no script and loads nothing; maud escapes all data.

use std::path::Path;

use indicatif::DecimalBytes;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::flow::Flow;
use super::{Pass, chart, diagram, parts};
use crate::cli::table::Table;
use crate::{Counts, Date, Error, Outline, Report, Repository, Tier};

pub fn page(repository: &Repository, report: &Report, pass: Pass) -> String {
    let outline = repository.outline();
    let warnings = parts::warnings(report);
    let balance = parts::balance(report, pass);
    let views = parts::views(report);
    let flow = Flow::of(&outline, report, pass);
    let verdict = html! {
        @if report.needs_look() { p.verdict.look { "Done, but look" } }
        @else if pass == Pass::Roll { p.verdict { "The counts balance" } }
    };
    let body = html! {
        @for warning in &warnings { p.warning { (warning) } }
        ul.quiet { @for line in parts::inputs(report, pass) { li { (line) } } }
        @if report.replay.is_some() {
            section { h2 { "Replay" } ul { @for line in parts::replay(report) { li { (line) } } } }
        }
        @if !balance.is_empty() { section { h2 { "Balance" } (tables(&balance)) } }
        @if pass == Pass::Roll {
            section { h2 { "Tiers" } (tiers(&outline, report)) }
            section { h2 { "Changes in the recent rolls" } (recent(repository, report)) }
        }
        @if !flow.nodes.is_empty() { section { h2 { "Flow" } (diagram::draw(&flow)) } }
        @if !views.is_empty() { section { h2 { "Views" } (tables(&views)) } }
    };
    document(repository.folder(), &parts::title(report, pass), verdict, body)
}

/// The page of a pass that failed. It takes the report's place, so that an earlier night's page is
/// not mistaken for this one's.
pub fn failure_page(folder: &Path, date: Option<Date>, error: &Error) -> String {
    let what = date.map_or_else(|| "The pass".into(), |date| format!("The roll of {date}"));
    let verdict = html! { p.verdict.failed { "Exit code " (error.exit_code()) } };
    let body = html! { pre.warning { (error) } p { "Nothing was committed." } };
    document(folder, &format!("{what} stopped"), verdict, body)
}

fn document(folder: &Path, title: &str, verdict: Markup, body: Markup) -> String {
    let folder = std::fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (name) " · " (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { div { p.quiet { "keyroll · " (name) } h1 { (title) } } (verdict) }
                (body)
            }
        }
    };
    page.into_string() + "\n"
}

fn tables(tables: &[Table]) -> Markup {
    html! { div.row { @for table in tables { (with_column(table, html! {}, |_| html! {})) } } }
}

/// `table`, with `heading` and the cells of each row's number added.
fn with_column(table: &Table, heading: Markup, more: impl Fn(usize) -> Markup) -> Markup {
    html! {
        div.scroll { table {
            tr { @for (text, is_number) in &table.headings { th.number[*is_number] { (text) } } (heading) }
            @for (at, row) in table.rows.iter().enumerate() {
                tr {
                    @for (cell, &(_, is_number)) in row.iter().zip(&table.headings) {
                        td.number[is_number].zero[is_number && cell == "0"] { (cell) }
                    }
                    (more(at))
                }
            }
        } }
    }
}

fn tiers(outline: &Outline, report: &Report) -> Markup {
    let sizes: Vec<(u64, &Counts)> = report
        .entities
        .iter()
        .map(|(name, counts)| {
            let entity = outline.entities.iter().find(|known| known.name == *name);
            (entity.map_or(0, |entity| entity.record_length as u64), counts)
        })
        .collect();
    let most = sizes.iter().map(|(len, counts)| len * counts.closing).max().unwrap_or(0).max(1);
    let heading = html! { th.number { "size" } th { (chart::legend(Tier::ALL)) } };
    with_column(&parts::tiers(report), heading, |row| {
        let (len, counts) = sizes[row];
        html! {
            td.number { (DecimalBytes(len * counts.closing)) }
            td { div.bar {
                @for (tier, &records) in counts.tiers.iter().filter(|(_, records)| **records > 0) {
                    @let share = 100.0 * (len * records) as f64 / most as f64;
                    span class=(tier) style=(format!("width:{share:.1}%"))
                        title={ (tier) ": " (DecimalBytes(len * records)) } {}
                }
            } }
        }
    })
}

/// The charts of the recent rolls. This one is committed, so earlier manifests that cannot be read
/// only shorten them.
fn recent(repository: &Repository, report: &Report) -> Markup {
    let log = repository.log();
    let kept = log.iter().flatten().filter(|entry| entry.can_be_undone);
    let place = |report: &Report| (report.date, report.supplement);
    let earlier = kept.filter_map(|entry| entry.report.as_ref()).rev();
    let rolls: Vec<_> =
        earlier.filter(|earlier| place(earlier) < place(report)).chain([report]).collect();
    html! {
        @if let Err(error) = &log { p.warning { "The earlier rolls cannot be read: " (error) } }
        (chart::changes(&rolls))
    }
}
