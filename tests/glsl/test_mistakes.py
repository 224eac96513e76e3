import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perturber import PerturberError
from perturber.glsl import compile_snippet

COLOURS = np.random.default_rng(0).random((4, 6, 3), np.float32)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("color *= 2.0\ncolor.r = 0.0;", "line 1: expected ';'"),
        ("\n\ncolor = colour;", "line 3: 'colour' is not declared. Did you mean 'color'?"),
        ("/* a\nb */ color = clmap(color, 0., 1.);", "line 2: there is no function 'clmap'"),
        ("color = 0.5;", "expected vec3, found float"),
        ("color = color + uv;", "vec3 and vec2 differ in size"),
        ("color = color.rga;", "vec3 has no component .rga"),
        ("color.rr = uv;", "repeats a component"),
        ("color = vec3(1., 2.);", "vec3 needs 3 components"),
        ("color = mix(color, color);", "mix takes 3 arguments"),
        ("color = (color;", "expected ')'"),
        ("const float a = 1.0; a = 2.0;", "a cannot be changed"),
        ("if (amount) color.r = 1.;", "expected bool, found float"),
        ("if (amount > 9.) { color = uv; }", "expected vec3, found vec2"),
        ("{ float a = 1.; } color.r = a;", "'a' is not declared"),
        ("for (int i = 0; i < 3; i++) {}", "'for' is not supported"),
        ("__import__('os').getcwd()", "line 1"),
        ("color = color.__class__;", "has no component"),
        ("color = " + "-" * 3000 + "color;", "nested more than 32 deep"),
        ("{" * 1500 + "}" * 1500, "nested more than 32 deep"),
        ("color = color" + ".rgb" * 900 + ";", "nested more than 32 deep"),
        ("color *= 1.0;" * 400, "may have 4000 characters"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_told_by_line_and_cause(source, message):
    with pytest.raises(PerturberError) as raised:
        compile_snippet(source)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("source", "level"),
    [("sqrt(-1. - color)", 0), ("vec3(0. / 0.)", 0), ("color / 0.", 1), ("vec3(-1e999)", 0)],
)
def test_no_nan_or_infinity_comes_out(source, level):
    assert (compile_snippet(f"color = {source};").run(COLOURS, 0) == level).all()


leaves = st.sampled_from(["color", "uv", "amount", "0", "2", "0.", "1e38", "true", "color.g"])
names = st.sampled_from(
    ["vec2", "vec3", "vec4", "float", "int", "bool", "mix", "dot", "cross", "pow", "max", "length"]
)
operators = st.sampled_from(["+", "/", "<", "==", "&&"])
expressions = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, operators, inner),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
        st.builds("{}({})".format, names, st.lists(inner, max_size=3).map(", ".join)),
        st.builds("{}{}".format, inner, st.sampled_from([".x", ".yx", ".bgr", "[1]"])),
        st.builds("{}{}".format, st.sampled_from(["-", "!"]), inner),
    ),
    max_leaves=5,
)


@settings(max_examples=400)
@given(expressions.map("color = vec3({});".format) | st.text(max_size=20))
def test_any_text_is_refused_clearly_or_gives_colours(source):
    try:
        program = compile_snippet(source)
    except PerturberError as error:
        assert str(error).startswith("Shader, line ")
    else:
        shaded = program.run(COLOURS, 0.5)
        assert shaded.shape == COLOURS.shape
        assert ((shaded >= 0) & (shaded <= 1)).all()
