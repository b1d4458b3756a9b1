//! The report's worst frames, from `compare --pixels`.

use super::Column;
use crate::trace::WRONG_BY;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};

pub(super) fn section(columns: &[Column]) -> Markup {
    let judged = columns
        .iter()
        .filter_map(|column| Some((column, column.trace.summary.pixels.as_ref()?, column.trace.worst.as_ref()?)));
    let judged = Vec::from_iter(judged);
    html! { @if !judged.is_empty() {
        h2 { "The most wrong pixels" }
        p.note {
            "From the left: the reference, which has everything within the far radii loaded; the frame; and the frame with "
            "its wrong pixels in red. A pixel is wrong if a channel differs by more than " (WRONG_BY) " of 255."
        }
        @for (column, pixels, jpeg) in judged {
            p { (column.key()) (format!(": {:.2}% at {:.1} s, the worst of {} frames", pixels.wrong_worst * 100.0, pixels.worst_at_s, pixels.samples)) }
            img style="width:100%" alt={ "The worst frame of " (column.name) } src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) };
        }
    } }
}
