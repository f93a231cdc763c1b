use super::*;
use crate::provider::attempt_error::Cause;

/// A reply and then a throttling exception, in frames that botocore's parser reads.
const RECORDING: &[u8] = include_bytes!("../../../../../tests/fixtures/bedrock/throttled.bin");

fn read<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> AttemptError {
    block_on(Api::Messages.read(Framing::AwsFrames, iter(chunks.into_iter().map(Ok)), STALL))
        .unwrap_err()
}

#[test]
fn frames_are_read_however_they_are_chunked() {
    for size in [1, 7, 100, RECORDING.len()] {
        let error = read(RECORDING.chunks(size));
        assert_eq!(
            error.what,
            "reported an error: throttlingException: Too many tokens, please wait."
        );
        assert_eq!((error.cause, error.spent.unwrap().input_tokens), (Cause::Transient, 12));
    }
}

#[test]
fn any_damaged_byte_is_noticed() {
    for place in 0..RECORDING.len() {
        let mut damaged = RECORDING.to_vec();
        damaged[place] ^= 0x40;
        assert_eq!(read([&damaged[..]]).what, "sent a damaged frame", "{place}");
    }
}
