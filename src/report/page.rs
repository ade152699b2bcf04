//! A report: one HTML file that needs nothing else, with its conclusion first.

use super::chart::Chart;
use super::{output, printable};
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

    /// A few figures in large type, each under its name.
    pub fn figures(&mut self, figures: &[(&str, String)]) -> &mut Self {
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

    /// Blocks that are shown when their title is clicked.
    pub fn folded(
        &mut self,
        title: &str,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.foldable(title, false, fill)
    }

    /// As [`Self::folded`], but perhaps `open` to begin with.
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

    /// The first row is the head.
    pub fn table(&mut self, rows: &[Vec<String>]) -> &mut Self {
        self.table_with_best(rows, &[])
    }

    /// As [`Self::table`], with the rows at these places under the head marked as the best.
    pub fn table_with_best(&mut self, rows: &[Vec<String>], best: &[usize]) -> &mut Self {
        let Some((head, body)) = rows.split_first() else {
            return self;
        };
        // A column of words is set flush left, and may wrap.
        let is_words = |column: usize| {
            let mut cells = body.iter().filter_map(|row| row.get(column));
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
                tbody { @for (place, row) in body.iter().enumerate() { tr.best[best.contains(&place)] { @for (column, &words) in words.iter().enumerate() {
                    @let cell = row.get(column).map_or("", String::as_str);
                    td.words[words].unknown[cell == UNKNOWN] { @if words { (prose(cell)) } @else { (printable(cell)) } }
                } } } }
            } }
        })
    }

    /// A chart with nothing to show is left out.
    pub fn chart(&mut self, chart: &impl Chart) -> Result<&mut Self> {
        let Some(drawing) = chart.draw()? else {
            return Ok(self);
        };
        let title = printable(&drawing.title);
        Ok(self.add(html! {
            figure {
                figcaption {
                    b { (title) }
                    @for (name, color) in &drawing.legend {
                        span { i style={ "background:" (color) } {} (printable(name)) }
                    }
                }
                .scroll role="img" aria-label=(title) { (PreEscaped(&drawing.svg)) }
            }
        }))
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

/// Text in which no line ends between a number and its unit. The space stays one that a search finds.
fn prose(text: &str) -> Markup {
    const UNITS: [&str; 9] = ["ms", "µs", "ns", "s", "fps", "Hz", "KiB", "MiB", "GB/s"];
    let text = printable(text);
    let mut words = text.split_inclusive(' ').peekable();
    let pieces = std::iter::from_fn(|| {
        let word = words.next()?;
        let is_number = word.trim_end().ends_with(|c: char| c.is_ascii_digit());
        let is_unit =
            |next: &&str| UNITS.contains(&next.trim_end_matches([' ', '.', ',', ';', ':', ')']));
        Some(match words.next_if(|next| is_number && is_unit(next)) {
            Some(unit) => {
                html! { span.figure { (word) (unit.trim_end()) } @if unit.ends_with(' ') { " " } }
            }
            None => html! { (word) },
        })
    });
    html! { @for piece in pieces { (piece) } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::chart::{Axis, Bar, Bars, Line, Lines};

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
        page.table(&[vec![name.into()], vec![name.into()]]);
        let line = Line::new(name, [(1.0, 2.0), (10.0, 3.0)]);
        page.chart(&Lines {
            title: name.into(),
            x: Axis::log(name),
            y: Axis::linear(name),
            lines: vec![line.clone(), line],
        })?;
        page.chart(&Bars {
            title: name.into(),
            axis: Axis::linear(name),
            bars: vec![Bar::new(name, 2.0, name).spread(1.0, 3.0)],
        })?;
        let html = page.html();
        assert_eq!(html.matches("<svg").count(), 2);
        assert!(html.matches("&lt;script&gt;").count() >= 17, "{html}");
        assert!(!html.contains("<script") && !html.contains('\u{1b}'));
        Ok(())
    }
}
