//! `repogate audit`. It reads the log's files, so it needs no running proxy and no secret.

use std::io::{BufWriter, Write, stderr, stdout};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use jiff::Timestamp;
use strum::IntoEnumIterator;

use super::locate;
use crate::audit::{self, Checks, Exporter, Filter, Format, Head, Order, Reader};
use crate::policy::Action;
use crate::text::{nearest, printable};

/// How many records a table or `--follow` starts with.
const RECENT: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The configuration whose `state_dir` holds the log [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, short, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The state folder itself
    #[arg(long, value_name = "DIR", global = true, conflicts_with = "config")]
    state_dir: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t, global = true)]
    format: Format,
    /// Short for --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Only the last N matches [default: 50 for a table or with --follow, otherwise all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Every match
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Newest first
    #[arg(long, short, conflicts_with = "follow")]
    reverse: bool,
    /// Go on showing records as they are written
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    filter: Box<Filter>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count the matches by reason, agent, repository, action and time
    Summary(Box<Filter>),
    /// Check the hash chain, and name the first record that was edited, removed or reordered
    Verify {
        /// A head that was kept elsewhere, which the log must still hold
        #[arg(long, value_name = "SEQ:CHAIN")]
        anchor: Vec<Head>,
        /// Check only the records after this one, to look past a known break
        #[arg(long, value_name = "SEQ")]
        after: Option<u64>,
    },
    /// Print the head of the chain, to keep as an anchor
    Head,
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    if args.json {
        args.format = Format::Json;
    }
    let config =
        if args.state_dir.is_some() { None } else { locate::any_config(args.config.as_deref(), None)? };
    let folder = locate::state_dir(args.state_dir.as_deref(), config.as_ref()).join("audit");
    anyhow::ensure!(
        folder.try_exists()?,
        "there is no audit log in {}: give the --config or --state-dir of a proxy that has run",
        folder.display()
    );
    // Accepted and then ignored, they would give an answer to another question.
    let lists =
        args.limit.is_some() || args.all || args.reverse || args.follow || *args.filter != Filter::default();
    anyhow::ensure!(
        !lists || args.command.is_none(),
        "filters go after `summary`; --limit, --all, --reverse and --follow go without a subcommand"
    );
    let mut out = BufWriter::new(stdout().lock());
    let sound = match args.command.take() {
        None => list(&folder, &args, &mut out)?,
        Some(Command::Summary(filter)) => {
            let summary = Reader::new(&folder).summary(&filter, Timestamp::now())?;
            summary.export(args.format, &mut out)?;
            warn_of(&summary.damage)
        }
        Some(Command::Verify { anchor, after }) => {
            verify(&folder, &Checks { anchors: anchor, after }, args.format, &mut out)?
        }
        Some(Command::Head) => writeln!(out, "{}", audit::noted_head(&folder)?).map(|()| true)?,
    };
    out.flush()?;
    Ok(if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(folder: &Path, args: &Args, out: &mut impl Write) -> anyhow::Result<bool> {
    let (filter, now) = (&args.filter, Timestamp::now());
    let recent = (!args.all && (args.follow || args.format == Format::Table)).then_some(RECENT);
    let limit = args.limit.or(recent);
    let mut reader = Reader::new(folder);

    // The newest match that is left out. What follows it can be streamed in either order.
    let mut left_out = None;
    if let Some(mut room) = limit {
        reader.scan(filter, Order::Newest, None, now, |entry| {
            left_out = (room == 0).then_some(entry.cursor);
            room = room.saturating_sub(1);
            Ok(if left_out.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
    }
    if args.follow {
        let follow = reader.follow(filter, Some(left_out.unwrap_or(0)), now)?;
        return keep_following(follow, Exporter::new(args.format, out)?);
    }

    let mut exporter = Exporter::new(args.format, out)?;
    let (order, cursor) = if args.reverse { (Order::Newest, None) } else { (Order::Oldest, left_out) };
    let mut shown = 0;
    reader.scan(filter, order, cursor, now, |entry| {
        if Some(shown) == limit {
            return Ok(ControlFlow::Break(()));
        }
        shown += 1;
        exporter.write(&entry)?;
        Ok(ControlFlow::Continue(()))
    })?;
    exporter.flush()?;
    if left_out.is_some() && args.limit.is_none() {
        note(&format!("these are the last {RECENT} matches; --all or --limit shows more"));
    } else if shown == 0 && left_out.is_none() {
        note(&no_match(filter));
    }
    Ok(warn_of(&reader.damage()))
}

fn keep_following(mut follow: audit::Follow, mut exporter: Exporter<impl Write>) -> anyhow::Result<bool> {
    let mut damage = Vec::new();
    loop {
        let batch = follow.poll(Timestamp::now())?;
        batch.iter().try_for_each(|entry| exporter.write(entry))?;
        exporter.flush()?;
        if std::mem::replace(&mut damage, follow.damage()) != damage {
            warn_of(&damage);
        }
        if batch.is_empty() {
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

/// Operators' actions have no closed list, so a mistyped action can only be suspected.
fn no_match(filter: &Filter) -> String {
    let typed = filter.action.iter().flat_map(|any| &any.0);
    let mut unknown = typed.filter(|typed| typed.parse::<Action>().is_err() && !typed.ends_with('*'));
    match unknown.find_map(|typed| nearest(typed, Action::iter().map(Action::name))) {
        Some(likely) => format!("no record matches; did you mean --action {likely}?"),
        None => "no record matches".to_owned(),
    }
}

fn verify(folder: &Path, checks: &Checks, format: Format, out: &mut impl Write) -> anyhow::Result<bool> {
    let found = audit::verify(folder, checks)?;
    match (&found, format) {
        (Ok(verified), Format::Json) => {
            writeln!(out, "{}", serde_json::json!({"ok": true, "verified": verified}))?
        }
        (Err(broken), Format::Json) => {
            writeln!(out, "{}", serde_json::json!({"ok": false, "break": broken}))?
        }
        (Err(broken), _) => writeln!(out, "broken: {broken}")?,
        (Ok(verified), _) => {
            writeln!(out, "ok: {} records, up to head {}", verified.records, verified.head)?;
            if verified.torn_bytes > 0 {
                writeln!(
                    out,
                    "{} bytes follow, of a record that is being written or that a crash cut short",
                    verified.torn_bytes
                )?;
            }
            if !verified.has_head_file {
                writeln!(
                    out,
                    "the head file is missing, so only an --anchor can show records cut from the end"
                )?;
            }
        }
    }
    Ok(found.is_ok())
}

/// Says whether all was read.
fn warn_of(damage: &[String]) -> bool {
    for what in damage {
        note(&format!("records may be missing, so run `repogate audit verify`: {what}"));
    }
    damage.is_empty()
}

fn note(text: &str) {
    let _ = writeln!(stderr(), "repogate: {}", printable(text));
}
