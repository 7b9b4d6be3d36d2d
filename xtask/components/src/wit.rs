//! The copies of `wit/`. A published crate cannot reach outside its folder, so each has its own.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::{files, read_text, root, write_if_changed};

const COPIES: [&str; 2] = ["guest/wit", "host/engine/wit"];

/// The copies that differ from `wit/`.
pub fn stale_wit() -> Result<Vec<&'static str>> {
    let original = Some(contents("wit")?);
    Ok(COPIES.into_iter().filter(|copy| contents(copy).ok() != original).collect())
}

/// Makes the copies match `wit/`.
pub fn copy_wit() -> Result<()> {
    let original = contents("wit")?;
    for copy in stale_wit()? {
        let folder = root().join(copy);
        for (name, text) in &original {
            write_if_changed(&folder.join(name), text)?;
        }
        for (_, extra) in files(&folder)?.iter().filter(|(name, _)| !original.contains_key(name)) {
            std::fs::remove_file(extra)?;
        }
    }
    Ok(())
}

fn contents(folder: &str) -> Result<BTreeMap<String, Vec<u8>>> {
    files(&root().join(folder))?.into_iter().map(|(name, file)| Ok((name, read_text(&file)?))).collect()
}
