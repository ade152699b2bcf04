//! A report: one HTML file that needs nothing else, with its conclusion first.

use super::chart::Chart;
use super::{Table, output, printable, text};
use crate::timing::figures::UNKNOWN;
use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::path::Path;

const STYLE: &str = include_str!("../../assets/report.css");
/// A conclusion longer than this is set in smaller type.
const HEADLINE_CHARACTERS: usize = 150;

/// Blocks follow each other in the order of the calls. All text is escaped.
pub struct Page {
    title: String,
    conclusion: String,
    blocks: Vec<Markup>,
}

impl Page {
    /// Each line of the conclusion becomes a paragraph.
    pub fn new(title: &str, conclusion: &str) -> Self {
        Self {
            title: printable(title),
            conclusion: conclusion.into(),
            blocks: Vec::new(),
        }
    }

    /// Puts these lines before the conclusion.
    pub fn lead_with(&mut self, lines: &str) {
        self.conclusion = format!("{lines}\n{}", self.conclusion);
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.add(html! { h2 { (prose(text)) } })
    }

    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.add(html! { p { (prose(text)) } })
    }

    /// Small print: a method, a definition or a caveat.
    pub fn note(&mut self, text: &str) -> &mut Self {
        self.add(html! { p.note { (prose(text)) } })
    }

    pub fn notes(&mut self, notes: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        (notes.into_iter()).fold(self, |page, note| page.note(note.as_ref()))
    }

    /// A few figures in large type, each under its name.
    pub fn headline(&mut self, figures: &[(String, String)]) -> &mut Self {
        self.add(html! {
            dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        })
    }

    /// Short statements, each beside its name.
    pub fn facts(&mut self, facts: &[(&str, String)]) -> &mut Self {
        self.add(html! {
            dl.facts { @for (name, value) in facts { dt { (name) } dd { (prose(value)) } } }
        })
    }

    /// Blocks that a click on their title shows or hides.
    pub fn foldable(
        &mut self,
        title: &str,
        open: bool,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let first = self.blocks.len();
        fill(self)?;
        let inside = self.blocks.split_off(first);
        self.add(html! {
            details open[open] { summary { (printable(title)) } @for block in inside { (block) } }
        });
        Ok(())
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        let Table { head, rows, best } = table;
        // A column of words is set flush left, and may wrap.
        let is_words = |column: usize| {
            let mut cells = table.column(column);
            let is_figure = |cell: &String| {
                cell == UNKNOWN || cell.starts_with(|c: char| "+-0123456789".contains(c))
            };
            column == 0 || (cells.clone().any(|cell| cell.len() > 7) && !cells.any(is_figure))
        };
        let words: Vec<_> = (0..head.len()).map(is_words).collect();
        self.add(html! {
            .scroll { table {
                thead { tr { @for (name, &words) in head.iter().zip(&words) {
                    th.words[words] scope="col" { (printable(name)) }
                } } }
                tbody { @for (place, row) in rows.iter().enumerate() { tr.best[best.contains(&place)] { @for (column, &words) in words.iter().enumerate() {
                    @let cell = row.get(column).map_or("", String::as_str);
                    td.words[words].unknown[cell == UNKNOWN] { @if words { (prose(cell)) } @else { (printable(cell)) } }
                } } } }
            } }
        })
    }

    pub fn chart(&mut self, chart: &Chart) -> Result<()> {
        self.figure(&chart.title, &chart.legend(), chart.svg()?);
        Ok(())
    }

    /// A drawing under its title, unless it has nothing to show. `legend` has names and CSS colours.
    pub fn figure(&mut self, title: &str, legend: &[(&str, String)], svg: Option<String>) {
        let (title, Some(svg)) = (printable(title), svg) else {
            return;
        };
        self.add(html! {
            figure {
                figcaption {
                    b { (title) }
                    @for (name, color) in legend {
                        span { i style={ "background:" (color) } {} (printable(name)) }
                    }
                }
                .scroll role="img" aria-label=(title) { (PreEscaped(svg)) }
            }
        });
    }

    /// Writes the file, or else leaves an earlier one whole. The report of a run that was not
    /// `complete` goes beside an earlier one.
    pub fn save_if(&self, complete: bool, path: &Path) -> Result<()> {
        output::write_if(complete, path, self.html())
    }

    fn add(&mut self, block: Markup) -> &mut Self {
        self.blocks.push(block);
        self
    }

    fn html(&self) -> String {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { (self.title) }
                    .conclusion.long[self.conclusion.len() > HEADLINE_CHARACTERS] {
                        @for line in self.conclusion.lines() { p { (prose(line)) } }
                    }
                    main { @for block in &self.blocks { (block) } }
                    footer { "Made by inflight " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        }
        .into_string()
    }
}

/// Keeps each number on one line with its unit. The space between them stays an ordinary one, so
/// that a search of the page finds the figure.
fn prose(text: &str) -> Markup {
    html! {
        @for (word, unit) in text::words(&printable(text)) {
            @if let Some(unit) = unit {
                span.figure { (word) (unit.trim_end()) } @if unit.ends_with(' ') { " " }
            } @else { (word) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Unit;
    use crate::report::chart::{Axis, Bar, Line};

    #[test]
    fn a_number_stays_with_its_unit() {
        assert_eq!(
            prose("at 4.5 ms, 3 frames a s; 60 fps").into_string(),
            r#"at <span class="figure">4.5 ms,</span> 3 frames a s; <span class="figure">60 fps</span>"#
        );
    }

    #[test]
    fn text_stays_text_in_every_block() -> Result<()> {
        let name = "<script>\"&\u{1b}";
        let mut page = Page::new(name, name);
        page.heading(name).paragraph(name).note(name);
        let mut table = Table::new([name]);
        table.push(name, []);
        page.table(&table);
        let lines = [(); 2].map(|()| Line::new(name, [(1.0, 2.0), (10.0, 3.0)]));
        let axis = Axis::new(name, Unit::Count);
        page.chart(&Chart::lines(name, axis.clone().log_if(true), axis, lines))?;
        let bar = Bar::new(name.into(), 2.0, Some((1.0, 3.0)), 0);
        page.chart(&Chart::bars(name, Unit::Ms, [bar]))?;
        let html = page.html();
        assert_eq!(html.matches("<svg").count(), 2);
        assert!(html.matches("&lt;script&gt;").count() >= 15, "{html}");
        assert!(!html.contains("<script") && !html.contains('\u{1b}'));
        Ok(())
    }
}
