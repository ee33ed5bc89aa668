//! Draws a [`Flow`] from left to right.
//!
//! Each node goes into a column after all that lead to it; an edge that would close a circle is
//! laid the other way round. An edge that crosses a column gets a thin *stop* there, so that it
//! passes between the boxes. Each stop then stands as near as it can to those that lead to it.

use maud::{Markup, html};

use super::flow::{Flow, Node};

const BOX: [f64; 2] = [190.0, 54.0];
const GAP: [f64; 2] = [64.0, 14.0];
const MAX_LINE_CHARS: usize = 34;

/// A node's box, or else an edge's way through a column.
#[derive(Default)]
struct Stop {
    column: usize,
    height: f64,
    top: f64,
    before: Vec<usize>,
}

impl Stop {
    fn left(&self) -> f64 {
        1.0 + self.column as f64 * (BOX[0] + GAP[0])
    }

    fn middle(&self) -> f64 {
        self.top + self.height / 2.0
    }
}

/// The nodes' stops, by their numbers, and then the others. Each edge has a route of stops.
fn columns(flow: &Flow) -> (Vec<Stop>, Vec<Vec<usize>>) {
    let mut after = vec![Vec::new(); flow.nodes.len()];
    let mut ends = Vec::new();
    for edge in &flow.edges {
        let mut seen = vec![false; after.len()];
        let mut todo = vec![edge.to];
        while let Some(node) = todo.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                todo.extend(&after[node]);
            }
        }
        let (left, right) =
            if seen[edge.from] { (edge.to, edge.from) } else { (edge.from, edge.to) };
        after[left].push(right);
        ends.push((left, right));
    }
    let mut column = vec![0; after.len()];
    while let Some(&(left, right)) = ends.iter().find(|&&(a, b)| column[b] <= column[a]) {
        column[right] = column[left] + 1;
    }
    // What nothing leads to stands just before its first use.
    for node in (0..after.len()).filter(|&node| ends.iter().all(|&(_, right)| right != node)) {
        column[node] = after[node].iter().map(|&next| column[next] - 1).min().unwrap_or(0);
    }
    let stop = |column, height| Stop { column, height, ..Stop::default() };
    let mut stops: Vec<_> = column.iter().map(|&column| stop(column, BOX[1])).collect();
    let route = |&(left, right): &(usize, usize)| {
        let first = stops.len();
        stops.extend((column[left] + 1..column[right]).map(|column| stop(column, 0.0)));
        let route: Vec<_> = [left].into_iter().chain(first..stops.len()).chain([right]).collect();
        route.windows(2).for_each(|pair| stops[pair[1]].before.push(pair[0]));
        route
    };
    let routes = ends.iter().map(route).collect();
    (stops, routes)
}

fn stack(stops: &mut [Stop]) {
    for column in 0..=stops.iter().map(|stop| stop.column).max().unwrap_or(0) {
        let wish = |stop: &Stop| {
            let sum: f64 = stop.before.iter().map(|&before| stops[before].middle()).sum();
            (!stop.before.is_empty()).then(|| sum / stop.before.len() as f64)
        };
        let own = stops.iter().enumerate().filter(|(_, stop)| stop.column == column);
        let mut wishes: Vec<_> = own.map(|(at, stop)| (wish(stop), at)).collect();
        wishes.sort_by(|a, b| a.0.unwrap_or(f64::MAX).total_cmp(&b.0.unwrap_or(f64::MAX)));
        let mut free = 1.0;
        for (wish, at) in wishes {
            let stop = &mut stops[at];
            stop.top = wish.map_or(free, |middle| (middle - stop.height / 2.0).round().max(free));
            free = stop.top + stop.height + GAP[1];
        }
    }
}

/// The path of route number `own`. The routes that meet one side of a box share its height.
fn path(stops: &[Stop], routes: &[Vec<usize>], own: usize) -> String {
    let port = |at: usize, side: usize, other: usize| {
        let steps = routes.iter().enumerate().flat_map(|(number, route)| {
            route.windows(2).map(move |pair| (number, pair[side], pair[1 - side]))
        });
        let rivals: Vec<_> = steps.filter(|&(_, end, _)| end == at).collect();
        let is_above = |&&(number, _, far): &&(usize, usize, usize)| {
            (stops[far].middle(), number) < (stops[other].middle(), own)
        };
        let share = (rivals.iter().filter(is_above).count() + 1) as f64 / (rivals.len() + 1) as f64;
        (stops[at].top + stops[at].height * share).round()
    };
    let mut path = String::new();
    for pair in routes[own].windows(2) {
        let y0 = port(pair[0], 0, pair[1]);
        let y1 = port(pair[1], 1, pair[0]);
        let verb = if path.is_empty() { 'M' } else { 'L' };
        let x1 = stops[pair[1]].left();
        let x0 = x1 - GAP[0];
        let bend = x1 - GAP[0] / 2.0;
        path += &format!("{verb}{x0} {y0}C{bend} {y0} {bend} {y1} {} {y1}H{x1}", x1 - 6.0);
    }
    path
}

/// One line in a box. It is squeezed if it may be too wide, and loses its start if that is not
/// enough: the end says most of a path.
fn line(class: &str, y: u32, text: &str) -> Markup {
    let count = text.chars().count();
    let fitting = if text.contains(char::is_uppercase) { 17 } else { 22 };
    let lost = count.saturating_sub(MAX_LINE_CHARS);
    html! {
        text class=(class) x="10" y=(y) lengthAdjust="spacingAndGlyphs"
            textLength=[(count > fitting).then_some(BOX[0] - 20.0)] {
            @if lost > 0 { "…" }
            (text.chars().skip(lost).collect::<String>())
        }
    }
}

pub fn draw(flow: &Flow) -> Markup {
    let (mut stops, routes) = columns(flow);
    stack(&mut stops);
    let width = stops.iter().map(|stop| stop.left() + BOX[0] + 1.0).fold(0.0, f64::max);
    let height = stops.iter().map(|stop| stop.top + stop.height + 1.0).fold(0.0, f64::max);
    html! {
        div.scroll { svg role="img" viewBox={ "0 0 " (width) " " (height) }
            style={ "max-width:" (width) "px;min-width:" ((0.6 * width).round()) "px" } {
            marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6"
                orient="auto-start-reverse" { path d="M0 0L8 4L0 8z" {} }
            @for (number, edge) in flow.edges.iter().enumerate() {
                @let is_forward = routes[number][0] == edge.from;
                path.edge.lookup[edge.is_lookup] d=(path(&stops, &routes, number))
                    marker-end=[is_forward.then_some("url(#arrow)")]
                    marker-start=[(!is_forward).then_some("url(#arrow)")] {}
            }
            @for (Node { kind, name, counts }, stop) in flow.nodes.iter().zip(&stops) {
                g class={ "node " (kind) } transform={ "translate(" (stop.left()) " " (stop.top) ")" } {
                    title { (kind) " " (name) ": " (counts) }
                    rect width=(BOX[0]) height=(BOX[1]) rx=(if kind == "view" { 14 } else { 3 }) {}
                    (line("kind", 14, kind)) (line("name", 30, name)) (line("counts", 46, counts))
                }
            }
        } }
        @if flow.edges.iter().any(|edge| edge.is_lookup) { p.quiet { "A dashed line is a lookup." } }
    }
}
