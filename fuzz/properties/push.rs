//! git's wire formats. Each line of the input becomes a packet, and an empty one a flush, unless the
//! input starts with a packet of its own.

use http::{Method, Uri};
use repogate::inspect::{Error, measure_pack, parse_log};
use repogate::resolve::push::{Push, forbid_thin_packs, skip_commands};

use super::choices::Choices;
use super::world;

/// The commands that were judged are those that git's server finds, and git can read our refusal.
pub fn check_commands(input: &[u8]) -> Option<()> {
    let body = framed(input);
    let push = Push::parse(&body).ok()?;
    let (lines, after) = section(&body).expect("git cannot read the commands");
    let commands: Vec<_> = lines.iter().filter(|line| !line.starts_with(b"shallow ")).collect();
    assert_eq!(commands.len(), push.changes.len());
    let url = Uri::from_static("https://github.com/acme/widgets.git/git-receive-pack");
    let is_allowed = world::resolve(&Method::POST, &url, &body).is_ok_and(|resolved| resolved.is_allowed());
    for (line, change) in commands.iter().zip(&push.changes).filter(|_| is_allowed) {
        let command = str::from_utf8(line.strip_suffix(b"\n").unwrap_or(line)).unwrap().split('\0').next()?;
        let [old, new, name] = command.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{command:?} is no command")
        };
        let id = |digits: &str| Some(digits.to_lowercase()).filter(|id| !id.trim_matches('0').is_empty());
        assert_eq!((id(old), id(new), name), (change.old.clone(), change.new.clone(), &*change.name));
        assert!(
            name.starts_with("refs/heads/agent/") || name.starts_with("refs/tags/"),
            "{name} was allowed"
        );
    }
    // However the body is cut into chunks, the commands end at the same place.
    let (mut offset, end) = (0, body.len() - after.len());
    let whole = (0..=body.len()).find(|length| skip_commands(&body[..*length], &mut offset).unwrap());
    assert_eq!((whole, offset), (Some(end), end));

    if let Some(report) = push.refusal(|change| change.name.clone()) {
        let (mut packets, rest) = section(&report).unwrap();
        assert_eq!(rest, b"");
        let unwrapped: Vec<u8> = packets.iter().flat_map(|packet| &packet[1..]).copied().collect();
        if packets[0][0] == 1 {
            packets = section(&unwrapped).unwrap().0;
        }
        assert_eq!(packets.len(), 1 + commands.len());
        assert!(packets[1..].iter().all(|packet| packet.starts_with(b"ng ")));
    }
    Some(())
}

pub fn check_pack_handling(input: &[u8]) -> Option<()> {
    check_log(input);
    check_sizes(input);
    let body = framed(input);
    check_pack_offset(&body).or(check_advertisement(&body))
}

/// Where git's server finds a pack, we have inspected that pack or none.
fn check_pack_offset(body: &[u8]) -> Option<()> {
    let ours = &body[Push::parse(body).ok()?.pack_offset(body)?..];
    let (lines, mut theirs) = section(body)?;
    let capabilities = lines.iter().filter_map(|line| line.split(|byte| *byte == 0).nth(1));
    let mut names = capabilities.flat_map(|list| list.split(u8::is_ascii_whitespace));
    if names.any(|name| name == b"push-options" || name.starts_with(b"push-options=")) {
        theirs = section(theirs)?.1;
    }
    (ours.starts_with(b"PACK") && theirs.starts_with(b"PACK")).then(|| assert_eq!(ours, theirs))
}

/// Any damage is the client's fault, and what follows a pack's objects never counts.
fn check_sizes(objects: &[u8]) {
    let count = objects.last().map_or(0, |byte| byte % 4);
    let pack = [b"PACK\0\0\0\x02\0\0\0", &[count][..], objects].concat();
    match measure_pack(&*pack, 0) {
        Ok(total) => assert_eq!(measure_pack(&*pack.repeat(2), 0).ok(), Some(total)),
        Err(error) => assert!(matches!(error, Error::Denied(_))),
    }
}

/// Only the capabilities change.
fn check_advertisement(mut before: &[u8]) -> Option<()> {
    let edited = forbid_thin_packs(before)?;
    let mut after = &edited[..];
    loop {
        let (old, new) =
            (packet(&mut before).unwrap(), packet(&mut after).expect("git cannot read the edit"));
        if old != new {
            assert!(old.contains(&0));
            assert_eq!(new.strip_suffix(b" no-thin\n"), Some(old.trim_ascii_end()));
            assert_eq!(before, after);
            return Some(());
        }
    }
}

/// Whatever a path holds, git's listing of commits is read back as it was written.
fn check_log(input: &[u8]) {
    parse_log(input);
    let (mut listing, mut expected) = (Vec::new(), Vec::new());
    for (number, commit) in input.split(|byte| *byte == 0xff).enumerate() {
        let mut paths = commit.split(|byte| *byte == 0);
        let mut choices = Choices(paths.next().unwrap());
        let parents = choices.below(4);
        listing
            .extend(format!("c{number}{}\0{}", " p".repeat(parents), choices.one_of(&["\n", "\0"])).bytes());
        let mut changes = Vec::new();
        for path in paths.filter(|path| !path.is_empty()) {
            let (mode, sides) = (choices.one_of(&["100644", "000000", "120000", "160000"]), parents.max(1));
            let [colons, modes, blobs] = [":", "120000 ", "old "].map(|part| part.repeat(sides));
            listing
                .extend([format!("{colons}{modes}{mode} {blobs}new M\0").as_bytes(), path, b"\0"].concat());
            let slash = if matches!(mode, "120000" | "160000") { "/" } else { "" };
            changes.push((format!("{}{slash}", String::from_utf8_lossy(path)), "new".to_owned()));
        }
        expected.push((format!("c{number}"), parents, changes));
    }
    let read = parse_log(&listing).into_iter().map(|commit| {
        let changes = commit.changes.into_iter().map(|change| (change.path, change.blob));
        (commit.id, commit.parents.len(), changes.collect())
    });
    assert_eq!(read.collect::<Vec<_>>(), expected);
}

/// From `PACK` on, nothing is framed.
fn framed(input: &[u8]) -> Vec<u8> {
    if input.starts_with(b"00") && !input.starts_with(b"00000") {
        return input.to_vec();
    }
    let (lines, pack) =
        input.split_at(input.windows(4).position(|four| four == b"PACK").unwrap_or(input.len()));
    let frame = |line: &[u8]| match line {
        b"\n" => b"0000".to_vec(),
        _ => [format!("{:04x}", line.len() + 4).as_bytes(), line].concat(),
    };
    lines.split_inclusive(|byte| *byte == b'\n').flat_map(frame).chain(pack.iter().copied()).collect()
}

/// Takes one packet's data, which is empty for a flush.
fn packet<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let length = usize::from_str_radix(str::from_utf8(bytes.split_off(..4)?).ok()?, 16).ok()?;
    bytes.split_off(..length.saturating_sub(4)).filter(|_| length <= 65520)
}

/// The packets up to a flush, and what follows it.
fn section(mut bytes: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let mut packets = Vec::new();
    loop {
        match packet(&mut bytes)? {
            [] => return Some((packets, bytes)),
            data => packets.push(data),
        }
    }
}
