//! The format phase: sorting, summing, calculating, and laying the rows out.
//!
//! Where it only sorts, the extract views write the finished rows, and their output has an `order`. Otherwise
//! further views read what they have written.

use super::body::Body;
use super::catalog::{Catalog, listed, quoted};
use super::column::Column;
use super::extract::{Rows, extract};
use super::format::{Format, Storage};
use super::logic::Statement;
use super::names::{Names, one_line};
use super::operand::{Operand, Origin};
use super::safr_view::{SafrView, in_column, in_part};
use super::tables::Outcome;

const DELIMITERS: [(&str, &str); 9] = [
    ("COMMA", "\",\""),
    ("TAB", "X\"05\""),
    ("PIPE", "\"|\""),
    ("CTRLA", "X\"01\""),
    ("SLASH", "\"/\""),
    ("BLASH", "\"\\\""),
    ("COLON", "\":\""),
    ("SCOLN", "\";\""),
    ("TILDE", "\"~\""),
];

/// The text of the keyroll views that do all of `view`, the last of which has this `name`.
pub fn translate<'t>(
    catalog: &mut Catalog<'t>,
    view: &SafrView<'t>,
    name: &str,
) -> Outcome<Vec<String>> {
    if !view.has_format_phase() {
        return extract(catalog, view, name, &Rows::Finished);
    }
    check_keys(view)?;
    if view.is_report() {
        declare_report(catalog, view)?;
    }
    if only_sorts(view) && !catalog.lessons.mixed_outputs.contains(&view.dd) {
        catalog.sort_output(&view.dd, &view.order());
        return extract(catalog, view, name, &Rows::Finished);
    }
    let sorted = catalog.private_name(&format!("{name}-sorted"));
    catalog.set("output", &sorted, "order", listed(&view.order()));
    let mut views;
    if view.is_summary() {
        let rows = catalog.private_name(&format!("{name}-rows"));
        views = extract(catalog, view, name, &Rows::Onward(&format!("PIPE={{{rows}}}")))?;
        let summary = catalog.view_names.claim(&format!("{name}-summary"));
        views.push(summarise(body_for(catalog, view), view, &sorted)?.finish(&summary, &rows));
    } else {
        views = extract(catalog, view, name, &Rows::Onward(&format!("FILE={{{sorted}}}")))?;
    }
    let finished = lay_out(body_for(catalog, view), view)?.finish(name, &sorted);
    views.push(format!("' The format phase.\n{finished}"));
    Ok(views)
}

fn check_keys(view: &SafrView) -> Outcome<()> {
    for &(key, at) in &view.keys {
        let format = view.columns[at].format;
        let date = key.text("SKFLDCONTENTCD");
        let is_other_date = !date.is_empty() && date != view.columns[at].row.text("FLDCONTENTCD");
        let is_cut = !format.is_text() && view.columns[at].kept_len < format.len;
        if is_other_date || is_cut || format.storage.is_written_out() && format.is_signed {
            return in_column(
                at,
                Err("its sort key has another form than the column; give both the same".into()),
            );
        } else if key.has("SORTTITLELRFIELDID") && view.is_report() {
            return in_column(
                at,
                Err("a title that is looked up for a sort key is not translated".into()),
            );
        }
    }
    Ok(())
}

fn only_sorts(view: &SafrView) -> bool {
    let has_options =
        ["ZEROSUPPRESSIND", "OUTPUTMAXRECCNT"].iter().any(|option| view.row.has(option));
    let are_plain =
        view.columns.iter().all(|column| column.is_visible() && !column.is_calculated());
    are_plain
        && !view.is_summary()
        && !view.is_delimited()
        && !has_options
        && view.filter.statements.is_empty()
}

fn is_totalled(view: &SafrView, column: &Column) -> bool {
    view.is_report()
        && column.is_calculated()
        && column.is_visible()
        && column.row.text("SUBTOTALTYPECD") == "SUM"
}

/// A report shows its sort keys, even the hidden ones.
fn is_shown(view: &SafrView, at: usize) -> bool {
    view.columns[at].is_visible() || view.is_report() && view.keys.iter().any(|&(_, key)| key == at)
}

fn declare_report(catalog: &mut Catalog, view: &SafrView) -> Outcome<()> {
    for (at, column) in view
        .columns
        .iter()
        .enumerate()
        .filter(|(_, column)| column.is_calculated() && column.is_visible())
    {
        if !matches!(column.row.text("SUBTOTALTYPECD"), "SUM" | "NOSUB" | "") {
            return in_column(
                at,
                Err("a report's totals are sums, and this column has another kind".into()),
            );
        }
    }
    let mut texts = catalog.tables.parts(view.row, "VIEWID", "View-HeaderFooter", "ROWNUMBER");
    texts.retain(|item| item.text("STDFUNCCD") == "TEXT" && item.has("HEADERFOOTERIND"));
    let title = texts.iter().map(|item| item.text("ITEMTEXT")).collect::<Vec<_>>().join(" ");
    // In a summary, each row is the total of its last key.
    let keys = &view.keys[..view.keys.len().saturating_sub(view.is_summary().into())];
    let name_of = |at: usize| view.columns[at].name.clone();
    let last_break =
        keys.iter().rposition(|(key, _)| key.has("SORTBRKIND") || key.text("PAGEBRKIND") == "1");
    let breaks: Vec<_> =
        keys[..last_break.map_or(0, |at| at + 1)].iter().map(|&(_, at)| name_of(at)).collect();
    let totals: Vec<_> = view
        .columns
        .iter()
        .filter(|column| is_totalled(view, column))
        .map(|column| column.name.clone())
        .collect();
    let new_page = keys
        .iter()
        .rfind(|(key, _)| key.text("PAGEBRKIND") == "1")
        .map(|&(_, at)| quoted(&name_of(at)));
    let settings = [
        ("format", Some(quoted("report"))),
        ("title", Some(quoted(if title.is_empty() { view.row.text("NAME") } else { &title }))),
        ("breaks", (!breaks.is_empty()).then(|| listed(&breaks))),
        ("totals", (!totals.is_empty()).then(|| listed(&totals))),
        ("new_page", new_page),
        (
            "page_lines",
            Some(view.row.number::<u32>("PAGESIZE")?)
                .filter(|lines| *lines > 10)
                .map(|lines| lines.to_string()),
        ),
    ];
    for (key, value) in settings {
        if let Some(value) = value {
            catalog.set("output", &view.dd, key, value);
        }
    }
    Ok(())
}

/// A view that reads the extracted columns.
fn body_for<'c, 't>(catalog: &'c mut Catalog<'t>, view: &SafrView) -> Body<'c, 't> {
    let mut names = Names::default();
    view.columns.iter().for_each(|column| _ = names.claim(&column.name));
    let mut body = Body::new(catalog, None, names);
    body.columns = view
        .columns
        .iter()
        .map(|column| Operand::stored(format!("{{{}}}", column.name), column.extracted().format))
        .collect();
    body
}

/// Whether a summary calculates the column from its finished row, and not before it sums.
fn is_calculated_last(view: &SafrView, column: &Column) -> bool {
    !view.is_summary() || column.row.text("SUBTOTALTYPECD") == "BRKCL"
}

/// Puts the result of each column's format logic into a variable, which `COL.n` gives from then on.
fn calculate(body: &mut Body, view: &SafrView, is_last: bool) -> Outcome<()> {
    for (at, (column, logic)) in view.columns.iter().zip(&view.calculations).enumerate() {
        let is_read = || {
            view.calculations[at + 1..]
                .iter()
                .chain([&view.filter])
                .any(|later| later.columns_read.contains(&(at + 1)))
        };
        let is_needed =
            !is_last || column.is_visible() || view.row.has("ZEROSUPPRESSIND") || is_read();
        if logic.statements.is_empty() || is_calculated_last(view, column) != is_last || !is_needed
        {
            continue;
        }
        body.comments(&logic.comments);
        let decimals = if is_last { column.decimals()? } else { Format::SUM.decimals };
        let variable = body.names.claim(&format!("{}-value", column.name.to_lowercase()));
        let result = Operand::stored(format!("{{{variable}}}"), Format { decimals, ..Format::SUM });
        if !matches!(logic.statements[..], [Statement::Assign(..)]) {
            let first = body.columns[at].rounded(decimals)?.0;
            body.line(format!("LET {variable} = {first}"));
        }
        let translated = body.statements(&logic.statements, &mut |body, statement| {
            let Statement::Assign(None, value) = statement else {
                return Err("format logic can only set its own column".into());
            };
            let value = Operand { origin: Origin::Calculation, ..body.value(value)? };
            body.line(format!("LET {variable} = {}", value.rounded(decimals)?.0));
            Ok(())
        });
        in_column(at, translated)?;
        body.columns[at] = result;
        body.end_unit();
    }
    Ok(())
}

fn summarise<'c, 't>(
    mut body: Body<'c, 't>,
    view: &SafrView,
    output: &str,
) -> Outcome<Body<'c, 't>> {
    calculate(&mut body, view, false)?;
    for (at, column) in view.columns.iter().enumerate() {
        let role = match column.row.text("SUBTOTALTYPECD") {
            _ if view.keys.iter().any(|&(_, key)| key == at) => "GROUP",
            _ if !column.is_calculated() => "FIRST",
            "SUM" | "BRKCL" | "DETCL" | "NOSUB" | "" => "SUM",
            "MAX" | "DMAX" => "MAX",
            "MIN" | "DMIN" => "MIN",
            "FIRST" | "DFRST" => "FIRST",
            "LAST" | "DLAST" => "LAST",
            other => {
                return in_column(
                    at,
                    Err(format!("the aggregation {} is not translated", one_line(other))),
                );
            }
        };
        let value = if column.is_calculated() {
            body.columns[at].text.clone()
        } else {
            format!("{{{}}}", column.name)
        };
        body.declare(
            &column.name,
            &format!("{} {role}", column.extracted().format.picture()?),
            Some(&value),
        );
    }
    body.line(format!("WRITE(SOURCE=DATA, DEST=FILE={{{output}}})"));
    Ok(body)
}

fn lay_out<'c, 't>(mut body: Body<'c, 't>, view: &SafrView) -> Outcome<Body<'c, 't>> {
    calculate(&mut body, view, true)?;
    in_part("its format filter", body.filter(&view.filter))?;
    let numbers =
        view.columns.iter().zip(&body.columns).filter(|(column, _)| column.is_calculated());
    let tests: Vec<_> = numbers.map(|(_, value)| format!("{} = 0", value.text)).collect();
    if view.row.has("ZEROSUPPRESSIND") && !tests.is_empty() {
        body.line(format!("SKIPIF({})", tests.join(" AND ")));
    }
    if view.row.has("OUTPUTMAXRECCNT") {
        body.limit(view.row.number("OUTPUTMAXRECCNT")?);
    }
    let punctuation = view.is_delimited().then(|| punctuation(view)).transpose()?;
    let mut len = 0;
    let mut filler = |body: &mut Body, width: usize, value: Option<&str>| {
        if width > 0 {
            body.declare("FILLER", &Format::text(width).picture().unwrap_or_default(), value);
            len += width;
        }
    };
    let shown: Vec<_> = (0..view.columns.len()).filter(|&at| is_shown(view, at)).collect();
    for &at in &shown {
        let column = &view.columns[at];
        let quote = punctuation
            .and_then(|(_, quote)| quote)
            .filter(|_| column.format.storage == Storage::Text);
        match punctuation {
            Some((delimiter, _)) => filler(&mut body, usize::from(at != shown[0]), Some(delimiter)),
            None if view.is_report() => {}
            None => filler(&mut body, column.row.number::<u16>("SPACESBEFORECOLUMN")?.into(), None),
        }
        filler(&mut body, quote.iter().len(), quote);
        in_column(at, show(&mut body, view, at))?;
        filler(&mut body, quote.iter().len(), quote);
    }
    len += shown.iter().map(|&at| view.columns[at].format.len).sum::<usize>();
    let to = body.catalog.write_output(&view.dd, view.row, view.row.text("VIEWID").to_owned(), len);
    body.line(format!("WRITE(SOURCE=DATA, DEST={to})"));
    Ok(body)
}

/// The delimiter between columns, and any quote around text, as views write them.
fn punctuation(view: &SafrView) -> Outcome<(&'static str, Option<&'static str>)> {
    if view.row.has("DELIMHEADERROWIND") {
        return Err("a heading row is not translated; turn it off, and give the output format = \"csv\", which has one".into());
    }
    let delimiter =
        DELIMITERS.into_iter().find(|(code, _)| *code == view.row.text("FILEFLDDELIMCD"));
    let quote = match view.row.text("FILESTRDELIMCD") {
        "DBLQT" => Some("\"\"\"\""),
        code => code.starts_with('S').then_some("\"'\""),
    };
    Ok((delimiter.ok_or_else(|| view.row.problem("the view has no known delimiter"))?.1, quote))
}

fn show(body: &mut Body, view: &SafrView, at: usize) -> Outcome<()> {
    let column = &view.columns[at];
    let value = body.columns[at].clone();
    if is_totalled(view, column) {
        let (picture, number) = column.totalled(&value)?;
        body.declare(&column.name, &picture, Some(&number));
    } else if column.is_calculated() {
        body.declare_with(column, column.store(&value)?)?;
    } else {
        body.declare(
            &column.name,
            &column.format.picture()?,
            Some(&format!("{{{}}}", column.name)),
        );
    }
    Ok(())
}
