//! What `--explain` adds.

use tagwright::{Gated, Layer, RenderedChange, Selection, Update};

use super::table::{Row, table};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page};
use super::updates::status_style;
use super::{position, subject};
use crate::inputs::Unreadable;

/// For each image, the policies that decided and the layers of each place, lowest first.
pub(crate) fn trail(page: &mut Page, updates: &[Update], passed_over: &[Unreadable]) {
    for update in updates {
        let about = subject(update.resource.as_ref(), Some(&update.alias));
        page.gap().put(BOLD, about).put(PLAIN, ": ").line(PLAIN, &update.reason);
        if !update.policies.is_empty() {
            let names: Vec<_> = update.policies.iter().map(|policy| policy.name.as_str()).collect();
            page.line(DIM, format!("  decided by {}", names.join(", ")));
        }
        if !update.gated.is_empty() {
            page.line(PLAIN, "  not passed by a gate");
            let row = |it: &Gated| {
                vec![(PLAIN, it.tag.clone()), (PLAIN, it.gate.clone()), (DIM, it.reason.clone())]
            };
            table(page, 4, &update.gated.iter().map(row).collect::<Vec<_>>());
        }
        for place in &update.places {
            let at = place.file.as_deref().map_or(place.id.clone(), |file| position(Some(file), place.line));
            page.line(PLAIN, format!("  belongs at {at}"));
            table(page, 4, &place.layers.iter().map(layer).collect::<Vec<_>>());
        }
        if !update.rendered.is_empty() {
            page.line(PLAIN, "  proved by rendering");
            table(page, 4, &update.rendered.iter().map(rendered).collect::<Vec<_>>());
        }
    }
    if !passed_over.is_empty() {
        page.gap().line(BOLD, "Passed over, because they do not parse and hold no setting:");
        let row = |file: &Unreadable| {
            vec![(PLAIN, position(Some(&file.file), file.line)), (DIM, file.message.clone())]
        };
        table(page, 2, &passed_over.iter().map(row).collect::<Vec<_>>());
    }
}

fn rendered(change: &RenderedChange) -> Row {
    let [before, after] =
        [&change.before, &change.after].map(|reference| reference.as_deref().unwrap_or("none"));
    vec![
        (PLAIN, change.resource.clone()),
        (DIM, change.field.clone()),
        (GREEN, format!("{before} -> {after}")),
    ]
}

fn layer(layer: &Layer) -> Row {
    let style = if layer.wins { GREEN } else { PLAIN };
    vec![
        (style, layer.name.clone()),
        (DIM, position(layer.file.as_deref(), layer.line)),
        (style, layer.value.clone().unwrap_or_else(|| "(not read)".into())),
        (style, if layer.wins { "<- wins" } else { "" }.into()),
    ]
}

/// Why the choice won, and why each other tag lost.
pub(crate) fn ranking(page: &mut Page, selection: &Selection) {
    let update = &selection.update;
    page.gap()
        .put(status_style(update.status), update.status.to_string())
        .put(PLAIN, ": ")
        .line(PLAIN, &update.reason);
    let rows =
        selection.rejected.iter().map(|lost| vec![(PLAIN, lost.tag.clone()), (DIM, lost.reason.clone())]);
    table(page, 2, &rows.collect::<Vec<_>>());
}
