//! A text with some spans replaced, and where its bytes were before.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// Spans are known by their bytes in the text as it was read, which no other edit moves.
pub(crate) struct EditedText {
    pub(crate) text: Arc<str>,
    /// In order. No two touch.
    replaced: Vec<Replaced>,
}

struct Replaced {
    was: Range<usize>,
    now: Range<usize>,
}

impl EditedText {
    /// `original` with the edits of `earlier` and then these. One of the very same span takes the place of the
    /// earlier one. None: two spans touch, or one is not in the text.
    pub(crate) fn new<'a>(
        original: &str,
        earlier: Option<&'a Self>,
        edits: impl IntoIterator<Item = (Range<usize>, &'a str)>,
    ) -> Option<Self> {
        let mut all = BTreeMap::new();
        for (was, new) in earlier.into_iter().flat_map(Self::replacements).chain(edits) {
            all.insert((was.start, was.end), new);
        }
        let (mut text, mut replaced) = (String::with_capacity(original.len()), Vec::<Replaced>::new());
        for ((start, end), new) in all {
            let kept = replaced.last().map(|last| last.was.end);
            if kept.is_some_and(|kept| kept >= start) {
                return None;
            }
            text.push_str(original.get(kept.unwrap_or(0)..start)?);
            replaced.push(Replaced { was: start..end, now: text.len()..text.len() + new.len() });
            text.push_str(new);
        }
        text.push_str(original.get(replaced.last().map_or(0, |last| last.was.end)..)?);
        Some(Self { text: text.into(), replaced })
    }

    /// Each span with its new text, in order.
    pub(crate) fn replacements(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.replaced.iter().map(|it| (it.was.clone(), self.text.get(it.now.clone()).unwrap_or_default()))
    }

    /// Where some bytes of the original are now. None: they start or end within a replaced span.
    pub(crate) fn now(&self, was: &Range<usize>) -> Option<Range<usize>> {
        self.moved(was, |it| (&it.was, &it.now))
    }

    /// The reverse of [`now`](Self::now).
    pub(crate) fn was(&self, now: &Range<usize>) -> Option<Range<usize>> {
        self.moved(now, |it| (&it.now, &it.was))
    }

    fn moved(&self, bytes: &Range<usize>, sides: Sides) -> Option<Range<usize>> {
        let moved = |at: usize, is_start: bool| {
            let before = self.replaced.partition_point(|it| sides(it).0.start <= at).checked_sub(1);
            let Some((from, to)) = before.and_then(|index| self.replaced.get(index)).map(sides) else {
                return Some(at);
            };
            match at == from.start && (is_start || !from.is_empty()) {
                true => Some(to.start),
                false => Some(to.end + at.checked_sub(from.end)?),
            }
        };
        Some(moved(bytes.start, true)?..moved(bytes.end, false)?)
    }
}

/// From where, and to where.
type Sides = fn(&Replaced) -> (&Range<usize>, &Range<usize>);

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a=1 é=22 c=";

    #[test]
    fn spans_keep_their_names_whatever_is_replaced_before_them() {
        let first = EditedText::new(TEXT, None, [(12..12, "new"), (2..3, "1.10")]).unwrap();
        let second = EditedText::new(TEXT, Some(&first), [(7..9, ""), (2..3, "1.100")]).unwrap();
        assert_eq!((&*first.text, &*second.text), ("a=1.10 é=22 c=new", "a=1.100 é= c=new"));
        for (was, now) in
            [(0..1, 0..1), (2..3, 2..7), (0..3, 0..7), (7..9, 11..11), (10..11, 12..13), (12..12, 14..17)]
        {
            assert_eq!((second.now(&was), second.was(&now)), (Some(now), Some(was)));
        }
        assert_eq!((second.was(&(3..7)), second.now(&(7..8))), (None, None));
    }

    #[test]
    fn spans_that_touch_or_split_a_character_are_not_replaced() {
        let first = EditedText::new(TEXT, None, [(7..9, "3")]).unwrap();
        for span in [8..9, 4..9, 9..10, 7..7, 5..6, 4..5, 11..13] {
            assert!(EditedText::new(TEXT, Some(&first), [(span.clone(), "x")]).is_none(), "{span:?}");
        }
    }
}
