//! Logs that hold no frames. Each is refused with its name, and with what to use instead.

use crate::LoadError;

/// Words that only this kind of file has, in lower case and without punctuation, and the refusal.
const KINDS: [(&str, &str); 7] = [
    (
        "hardwaremonitoringlogv",
        "this is MSI Afterburner's hardware log, which holds samples and no frames; record with PresentMon or CapFrameX instead",
    ),
    (
        "timestampelapsedtimeinseconds",
        "this is the performance log of the NVIDIA app, which holds samples and no frames; record with FrameView or PresentMon instead",
    ),
    (
        "frametimingus",
        "this is the log of Mesa's overlay, which holds samples and no frames; record with MangoHud and log_interval=0 instead",
    ),
    (
        "framestimemsminmaxavg",
        "this is the summary of FRAPS, which holds no frames; tick Frametimes in FRAPS, and give the file that ends in frametimes.csv",
    ),
    (
        "benchmarkcompleted",
        "this is the benchmark summary of MSI Afterburner or RTSS, which holds no frames; record with PresentMon or CapFrameX instead",
    ),
    (
        "avgfpsminfpsmaxfps",
        "this is a summary such as FrameView's, which holds no frames; give the file that ends in _Log.csv",
    ),
    (
        "averagefpsapplication",
        "this is OCAT's summary, which holds no frames; give one of the captures beside it",
    ),
];

/// Fails for a file that begins with `opening`, if it is of one of these kinds.
pub fn refuse(opening: &[u8]) -> Result<(), LoadError> {
    let words = |line: &[u8]| -> String {
        let kept = line.iter().filter(|byte| byte.is_ascii_alphanumeric());
        kept.map(|byte| char::from(byte.to_ascii_lowercase()))
            .collect()
    };
    let lines = opening.split(|byte| b"\r\n".contains(byte));
    let has_frames = |line: &String| line.contains("msbetweenpresents") || line.contains("cpums");
    let lines: Vec<_> = lines.map(words).collect();
    // A title or a comment above a real capture may say anything.
    if lines.iter().any(has_frames) {
        return Ok(());
    }
    let found = (KINDS.iter()).find(|(mark, _)| lines.iter().any(|line| line.contains(mark)));
    found.map_or(Ok(()), |(_, refusal)| Err(LoadError::Unsupported(refusal)))
}
