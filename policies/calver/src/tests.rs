use tagwright_testkit::{compose, is_stable, table};

use crate::rank;

#[test]
#[rustfmt::skip]
fn usual_dates() {
    table(rank, &[
        ["unpadded", "v2026-1-30", "", "v2026-1-30 v2026-09-01 latest 3000.1", "updated v2026-09-01"],
        ["a counter", "2026-01-30-2", "", "2026-01-30-10 2026-01-30", "updated 2026-01-30-10"],
        ["compact", "20250101", "", "20250301 202502 917005 99990101 2025041", "updated 20250301"],
        ["compact, with a time", "202501010900", "", "202501011030 202412312359", "updated 202501011030"],
        ["a timestamp", "", "", "2025-01-02T09-00-00Z 2025-01-02T10-00-00Z", "updated 2025-01-02T10-00-00Z"],
        ["no day", "2025.01", "", "2025.2 2025.10", "updated 2025.10"],
        ["no such month or day", "", "", "2025.01.31 2025.13.01 2025.02.29 2025.04.31 2025.05.00", "updated 2025.01.31"],
        ["a leap day", "", "", "2024.02.28 2024.02.29", "updated 2024.02.29"],
        ["patches from 0", "2025.9.4", "", "2025.9.4 2025.10.0 2025.11.0b1", "updated 2025.10.0"],
        ["a patch beyond the days", "2025.10.45", "", "2025.10.31", "held would-downgrade"],
        ["a suffix stays", "2025.01-slim", "", "2025.02-slim 2025.03 2025.04-full", "updated 2025.02-slim"],
        ["a hash", "2025.01.01-abc1234", "", "2025.02.01-def5678 2025.03.01 2025.04.01-alpine", "updated 2025.02.01-def5678"],
        ["a hash has no order", "20250101-g1a2b3c4", "", "20250101-g1a2b3c4 20250101-g9f8e7d6", "current"],
        ["a hash without letters", "20250101-1234567", "", "20250201-9f8e7d6", "updated 20250201-9f8e7d6"],
        ["no hash is taken up", "2025.01.01", "", "2025.01.01 2025.02.01-def5678", "current"],
        ["the same date", "2025.1.2", "", "2025.01.02 2025.1.2 20250102", "current"],
    ]);
}

#[test]
#[rustfmt::skip]
fn layouts() {
    let modifier = "option.layout=YYYY.MM.MICRO-MODIFIER";
    table(rank, &[
        ["day first", "30.01.2025", "option.layout=0D.0M.YYYY", "02.03.2025 31.12.2024 3.4.2025", "updated 02.03.2025"],
        ["short years", "22.04", "option.layout=YY.0M", "24.10 v24.04 2025.01 25.101", "updated 24.10"],
        ["a counter", "", "option.layout=YYYY.MM.MICRO", "2025.2.9 2025.2.45", "updated 2025.2.45"],
        ["weeks and text", "", "option.layout=r-YYYYw0W", "r-2025w09 r-2025w10 r-2025w54 2026w01", "updated r-2025w10"],
        ["no separators", "", "option.layout=YYYYMMDD", "20250901 20251001.2 20251301", "updated 20251001.2"],
        ["modifiers", "2025.1.0", modifier, "2025.2.0-beta9 2025.2.0-rc2 2025.2.0-rc10", "updated 2025.2.0-rc10"],
        ["then the release", "2025.2.0-rc1", modifier, "2025.2.0 2025.2.0-rc2", "updated 2025.2.0"],
    ]);
    for layout in ["", "yyyy.mm", "YYY.MM", "YYYY.DD", "YYYY.YY", "YYYY/MM", "MODIFIER-YYYY", "YYYYé"] {
        table(rank, &[[layout, "", &format!("option.layout={layout}"), "", "refused invalid-rule"]]);
    }
}

#[test]
fn the_choice_is_stable() {
    is_stable(rank, &["", "option.layout=YYYY.MM.MICRO-MODIFIER"], |random| {
        let parts = &["", ".0", ".2", ".02", ".12", ".30"];
        compose(
            random,
            &[&["", "v"], &["2024", "2025"], parts, parts, &["", "", "-1", "-rc1", "-abc1234", "-9f8e7d6"]],
        )
    });
}
