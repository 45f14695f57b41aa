//! Questions about commits, put to git.

use std::collections::BTreeSet;
use std::io::BufRead;

use foldhash::HashSet;

use super::Error;
use super::git::{self, Budget, Git};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// A rename is a deletion and an addition, so both of its paths are seen.
const RAW: [&str; 6] = ["--raw", "-z", "-r", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

#[derive(Debug, Default, PartialEq)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// For a merge, what differs from every parent.
    pub changes: Vec<Change>,
}

#[derive(Debug, PartialEq)]
pub struct Change {
    /// With a closing slash for a link or submodule, which stands for whatever is under it.
    pub path: String,
    pub blob: String,
}

impl Git<'_> {
    /// The commits that `tip` reaches and `known` do not, oldest first.
    pub fn new_commits(self, tip: &str, known: &[&str]) -> Result<Vec<Commit>, Error> {
        let options = ["log", "--format=%H %P", "--root", "-c", "--reverse"];
        Ok(parse(&self.output(&[&options[..], &RAW, &[tip, "--not"], known, &["--"]].concat())?))
    }

    pub fn is_ancestor(self, old: &str, new: &str) -> Result<bool, Error> {
        Ok(self.lines(&["merge-base", old, new])? == [old])
    }

    /// The paths among `watched` where a merge kept an unchanged side's version over another side's
    /// change. That undoes the change, though the merge differs from no parent there.
    pub fn discarded_by(
        self,
        merge: &Commit,
        watched: impl Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>, Error> {
        let between = |from: &str, to: &str| -> Result<BTreeSet<String>, Error> {
            let changes = parse(&self.output(&[&["diff-tree"][..], &RAW, &[from, to]].concat())?)
                .into_iter()
                .flat_map(|commit| commit.changes);
            Ok(changes
                .filter(|change| watched(&change.path))
                .map(|change| change.path.trim_end_matches('/').to_owned())
                .collect())
        };
        let sides = merge
            .parents
            .iter()
            .map(|parent| Ok((parent, between(parent, &merge.id)?)))
            .collect::<Result<Vec<_>, Error>>()?;
        let mut discarded = BTreeSet::new();
        for (loser, lost) in &sides {
            let mut unexplained = lost.clone();
            for (winner, not_from_winner) in &sides {
                if unexplained.is_subset(not_from_winner) {
                    continue;
                }
                let base = self.lines(&["merge-base", loser, winner])?.pop().unwrap_or(EMPTY_TREE.into());
                let changed = between(&base, winner)?;
                unexplained.retain(|path| not_from_winner.contains(path) || !changed.contains(path));
            }
            discarded.extend(unexplained);
        }
        Ok(discarded)
    }

    /// Those of `objects` that some branch or tag on GitHub reaches already.
    pub fn already_published(self, objects: &HashSet<&str>) -> Result<HashSet<String>, Error> {
        let command = Git { relay: None, scratch: None, ..self }.command(&[
            "rev-list",
            "--objects",
            "--no-object-names",
            "--missing=print",
            "--branches",
            "--tags",
        ]);
        git::stream(command, Budget::WHOLE_HISTORY, |listing| {
            let mut published = HashSet::default();
            for line in listing.lines() {
                published.extend(objects.get(line?.trim_start_matches('?')).map(|id| (*id).to_owned()));
            }
            Ok(published)
        })
    }
}

/// Fields end in NUL. One that starts with a colon describes a change, and the next is its path.
pub fn parse(output: &[u8]) -> Vec<Commit> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = output.split(|byte| *byte == 0).map(String::from_utf8_lossy);
    while let Some(field) = fields.next() {
        let words: Vec<_> = field.split_whitespace().collect();
        let Some((first, rest)) = words.split_first() else { continue };
        let parents = first.bytes().take_while(|byte| *byte == b':').count();
        if parents == 0 {
            commits.push(Commit {
                id: (*first).into(),
                parents: rest.iter().map(|id| (*id).into()).collect(),
                changes: Vec::new(),
            });
            continue;
        }
        let is_link = matches!(words.get(parents), Some(&("120000" | "160000")));
        let path = fields.next().unwrap_or_default().into_owned() + if is_link { "/" } else { "" };
        let change = Change { path, blob: words.get(2 * parents + 1).copied().unwrap_or_default().into() };
        match commits.last_mut() {
            Some(commit) => commit.changes.push(change),
            None => commits.push(Commit { changes: vec![change], ..Commit::default() }),
        }
    }
    commits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_taken_for_a_commit_or_a_change() {
        let commits =
            parse(b"a b\0\n:100644 100644 x y M\0:1 2\0c a d\0\0::100644 100644 120000 x y z TT\0e f\0");
        let change = |path: &str, blob: &str| vec![Change { path: path.into(), blob: blob.into() }];
        assert_eq!(
            commits.iter().map(|commit| &commit.changes).collect::<Vec<_>>(),
            [&change(":1 2", "y"), &change("e f/", "z")]
        );
    }
}
