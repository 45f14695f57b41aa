//! A system call filter for what namespaces leave shared: typing into the terminal, the kernel's
//! keyrings, and sockets to a virtual machine's host.

const LOAD: u16 = 0x20;
const IF_EQUAL: u16 = 0x15;
const IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;
const ALLOW: u32 = 0x7fff_0000;
/// Fails the call with EPERM.
const REFUSE: u32 = 0x0005_0001;
const KILL: u32 = 0x8000_0000;

// Offsets in `struct seccomp_data`. Of an argument, the low half is all that the kernel reads here.
const CALL: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

const X32_CALLS: u32 = 0x4000_0000;
const TIOCSTI: u32 = 0x5412;
const TIOCLINUX: u32 = 0x541c;
const AF_VSOCK: u32 = 40;
/// io_uring can open sockets unseen.
const IO_URING_SETUP: u32 = 425;

struct Calls {
    architecture: u32,
    ioctl: u32,
    socket: u32,
    /// add_key, request_key and keyctl.
    keyring: [u32; 3],
}

/// A `struct sock_filter`: the operation, how far to skip if true and if false, and the operand.
type Instruction = (u16, u8, u8, u32);

/// In the form that bwrap loads. Nothing, on a processor whose call numbers are not listed.
pub fn filter() -> Option<Vec<u8>> {
    let calls = match std::env::consts::ARCH {
        "x86_64" => Calls { architecture: 0xc000_003e, ioctl: 16, socket: 41, keyring: [248, 249, 250] },
        "aarch64" => Calls { architecture: 0xc000_00b7, ioctl: 29, socket: 198, keyring: [217, 218, 219] },
        _ => return None,
    };
    let encode = |(operation, yes, no, operand): Instruction| {
        [&operation.to_ne_bytes()[..], &[yes, no], &operand.to_ne_bytes()].concat()
    };
    Some(program(&calls).into_iter().flat_map(encode).collect())
}

fn program(calls: &Calls) -> Vec<Instruction> {
    let (load, give) = (|offset| (LOAD, 0, 0, offset), |verdict| (RETURN, 0, 0, verdict));
    // Under another architecture the same calls have other numbers.
    let mut program = vec![load(ARCHITECTURE), (IF_EQUAL, 1, 0, calls.architecture), give(KILL)];
    program.extend([load(CALL), (IF_AT_LEAST, 0, 1, X32_CALLS), give(REFUSE)]);
    for call in calls.keyring.into_iter().chain([IO_URING_SETUP]) {
        program.extend([(IF_EQUAL, 0, 1, call), give(REFUSE)]);
    }
    for (call, argument, value) in [
        (calls.ioctl, SECOND_ARGUMENT, TIOCSTI),
        (calls.ioctl, SECOND_ARGUMENT, TIOCLINUX),
        (calls.socket, FIRST_ARGUMENT, AF_VSOCK),
    ] {
        program.extend([
            load(CALL),
            (IF_EQUAL, 0, 3, call),
            load(argument),
            (IF_EQUAL, 0, 1, value),
            give(REFUSE),
        ]);
    }
    program.push(give(ALLOW));
    program
}
