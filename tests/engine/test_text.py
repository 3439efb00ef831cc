"""Tokens' bytes as text that is safe to send."""

from hypothesis import given
from hypothesis import strategies as st

from guard.engine.text import TextStream


@given(st.text("aé林🙂 \n", min_size=1), st.lists(st.integers(1, 4), min_size=1))
def test_characters_split_across_tokens_keep_their_offsets(text, sizes):
    encoded, stream, released, position = text.encode(), TextStream(), "", 0
    owner = [index for index, character in enumerate(text) for _ in character.encode()]
    while position < len(encoded):
        piece = encoded[position : position + sizes[position % len(sizes)]]
        assert stream.add(piece) == (owner[position], owner[position + len(piece) - 1] + 1)
        released += stream.release()
        position += len(piece)
    assert released == text


@given(st.lists(st.text("ab", min_size=1, max_size=3)), st.text("ab", min_size=1, max_size=4))
def test_no_part_of_a_stop_string_is_released(pieces, stop):
    stream, released = TextStream([stop]), ""
    for piece in pieces:
        stream.add(piece.encode())
        released += stream.release()
        if stream.stopped:
            break
    assert released + stream.release(final=True) == "".join(pieces).partition(stop)[0]
