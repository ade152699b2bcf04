//! Which key does what.

use crate::overlay::{Action, Step};
use crate::timing::Mode;
use winit::keyboard::{Key, KeyCode, NamedKey, PhysicalKey};

/// Each letter, with its place on a US keyboard.
const LETTERS: [(&str, KeyCode, Action); 11] = [
    ("a", KeyCode::KeyA, Action::AutomaticLoad),
    ("l", KeyCode::KeyL, Action::NextStep),
    ("k", KeyCode::KeyK, Action::PreviousStep),
    ("x", KeyCode::KeyX, Action::LeaveLessons),
    ("c", KeyCode::KeyC, Action::Cap),
    ("v", KeyCode::KeyV, Action::PresentMode),
    ("w", KeyCode::KeyW, Action::Workload),
    ("j", KeyCode::KeyJ, Action::Jitter),
    ("s", KeyCode::KeyS, Action::Spike),
    ("r", KeyCode::KeyR, Action::Record),
    ("h", KeyCode::KeyH, Action::Help),
];

/// Letters go by their character, or by position on a layout without Latin letters. Digits and
/// punctuation go by position, because French and German layouts hide them behind modifiers.
pub fn action(physical: PhysicalKey, logical: &Key, repeat: bool) -> Option<Action> {
    let action = match logical {
        Key::Named(named) => named_action(*named),
        Key::Character(text) if text.chars().all(|letter| letter.is_ascii_alphabetic()) => LETTERS
            .iter()
            .find(|(letter, ..)| text.eq_ignore_ascii_case(letter))
            .map(|&(.., action)| action),
        _ => LETTERS
            .iter()
            .find(|(_, code, _)| physical == *code)
            .map(|&(.., action)| action),
    };
    let action = action.or_else(|| positional_action(physical))?;
    (!repeat || matches!(action, Action::CpuLoad(_) | Action::GpuLoad(_))).then_some(action)
}

fn named_action(key: NamedKey) -> Option<Action> {
    Some(match key {
        NamedKey::ArrowLeft => Action::CpuLoad(Step::Down),
        NamedKey::ArrowRight => Action::CpuLoad(Step::Up),
        NamedKey::ArrowDown => Action::GpuLoad(Step::Down),
        NamedKey::ArrowUp => Action::GpuLoad(Step::Up),
        NamedKey::Space => Action::Freeze,
        NamedKey::Tab => Action::Resize,
        NamedKey::F11 => Action::Fullscreen,
        NamedKey::F12 => Action::Screenshot,
        NamedKey::Escape => Action::Quit,
        _ => return None,
    })
}

fn positional_action(key: PhysicalKey) -> Option<Action> {
    use KeyCode::*;
    let PhysicalKey::Code(code) = key else {
        return None;
    };
    let digits = [
        Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8,
    ];
    match code {
        BracketLeft => Some(Action::FramesInFlight(Step::Down)),
        BracketRight => Some(Action::FramesInFlight(Step::Up)),
        Minus => Some(Action::Images(Step::Down)),
        Equal => Some(Action::Images(Step::Up)),
        _ => Mode::ALL
            .into_iter()
            .find(|mode| digits[usize::from(mode.key()) - 1] == code)
            .map(Action::Mode),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(code: KeyCode, character: &str) -> Option<Action> {
        action(code.into(), &Key::Character(character.into()), false)
    }

    #[test]
    fn digits_and_punctuation_go_by_position() {
        assert_eq!(
            press(KeyCode::Digit1, "&"),
            Some(Action::Mode(Mode::WaitIdle))
        );
        assert_eq!(
            press(KeyCode::Digit8, "_"),
            Some(Action::Mode(Mode::SharedUniform))
        );
        assert_eq!(
            press(KeyCode::BracketLeft, "ü"),
            Some(Action::FramesInFlight(Step::Down))
        );
        assert_eq!(
            action(KeyCode::Equal.into(), &Key::Dead(Some('´')), false),
            Some(Action::Images(Step::Up))
        );
    }

    #[test]
    fn letters_go_by_character_and_else_by_position() {
        assert_eq!(press(KeyCode::KeyZ, "W"), Some(Action::Workload));
        assert_eq!(press(KeyCode::KeyW, "z"), None);
        assert_eq!(press(KeyCode::KeyW, "ц"), Some(Action::Workload));
    }

    #[test]
    fn only_loads_repeat() {
        assert_eq!(
            action(KeyCode::Tab.into(), &Key::Named(NamedKey::Tab), true),
            None
        );
        assert_eq!(
            action(
                KeyCode::ArrowUp.into(),
                &Key::Named(NamedKey::ArrowUp),
                true
            ),
            Some(Action::GpuLoad(Step::Up))
        );
    }
}
