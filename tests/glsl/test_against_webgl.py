"""Each snippet is run by a real GLSL compiler too: Chromium's."""

import numpy as np
import pytest

from perturber.glsl import compile_snippet, functions
from perturber.state import CONTRAST

AMOUNT = 0.3
COLOURS = np.random.default_rng(0).uniform(0.05, 0.95, (8, 12, 3)).astype(np.float32)
OF_ONE = [
    f"color = 0.5 + 0.01 * vec3({name}(color * {1 if name in ('acos', 'asin') else 3}. / 2.1));"
    for name in functions._OF_ONE.keys() - {"degrees"}
]
SNIPPETS = [
    *sorted(OF_ONE),
    CONTRAST,
    "color = degrees(color) / 60.0;",
    "color = abs(color - 0.5) + 0.1 * sign(color - 0.5) + fract(-color * 3.) * 0.2;",
    "color = 0.5 + 0.1 * (floor(color * -4.) - trunc(color * -4.) + round(color * 4.));",
    "color = vec3(atan(color.r - .5, color.g - .5) / 7. + .5, distance(color.rg, uv), 0);",
    "color = 0.5 + 0.2 * (cross(color, color.gbr) + reflect(color, normalize(color.brg)));",
    "color = vec3(dot(color, vec3(0.299, 0.587, 0.114)));",
    "color = min(max(color, 0.3), color.bgr) + mod(color - 2.0, 0.13);",
    "color = pow(color, vec3(2.2)) * step(0.4, color) + 0.2 * smoothstep(0.2, 0.7, color.gbr);",
    "color = mix(color, clamp(color.bgr, 0.3, 0.6), amount);",
    "color = vec3(uv, gl_FragCoord.x / resolution.y / 2.);",
    "color.br = color.gb; color[1] *= 0.5; color.xy.y += 0.1;",
    "vec4 v = vec4(color.zy, uv); const float k = 2., j = k * 2.; color = v.wzx / j;",
    "color = vec3(float(7 / 2) / 10., 1. - 0.2 - 0.3 * 2., 8. / 4. / 4.);",
    "color = uv.x < 0.5 ? color.rrr : uv.y >= 0.5 ? -color + 1. : color.ggb;",
    "bool b = color.r > .5 || color.g <= .5 && !(color.b > .3); color = vec3(b, uv == uv, 0);",
    "if (uv.x > .5) { if (color.r > .5) color.g = 0.; else color.b = 1.; } else color *= .5;",
    "if (uv.x > .5) if (uv.y > .5) color.r = 0.; else color.g = 0.;",
    "float a = .2; if (uv.y < .5) { float a = .9; color.r = a; } else a = .4; color.g = a;",
    "int n = int(color.r * 5.); color.g = float(max(n, 2)) / 5.;",
]
RUN = """([snippet, colours, width, height, amount]) => {
  const gl = (window.gl ??= new OffscreenCanvas(1, 1).getContext("webgl2"));
  gl.getExtension("EXT_color_buffer_float");
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, `void main() {
      gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`],
    [gl.FRAGMENT_SHADER, `precision highp float; uniform highp sampler2D image; out vec4 result;
      void main() {
        vec2 resolution = vec2(${width}, ${height}), uv = gl_FragCoord.xy / resolution;
        vec3 color = texelFetch(image, ivec2(gl_FragCoord.xy), 0).rgb; float amount = ${amount};
        ${snippet}
        result = vec4(color, 1); }`],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, "#version 300 es\\n" + source);
    gl.compileShader(shader);
    if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw gl.getShaderInfoLog(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  const target = gl.createRenderbuffer();
  gl.bindRenderbuffer(gl.RENDERBUFFER, target);
  gl.renderbufferStorage(gl.RENDERBUFFER, gl.RGBA32F, width, height);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.RENDERBUFFER, target);
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.texImage2D(
    gl.TEXTURE_2D, 0, gl.RGB32F, width, height, 0, gl.RGB, gl.FLOAT, new Float32Array(colours));
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  gl.viewport(0, 0, width, height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  const pixels = new Float32Array(width * height * 4);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.FLOAT, pixels);
  return [...pixels];
}"""


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page() as page:
        yield page


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_a_snippet_gives_what_webgl_gives(page, snippet):
    height, width, _ = COLOURS.shape
    # OpenGL's rows count from the bottom.
    drawn = page.evaluate(RUN, [snippet, COLOURS[::-1].ravel().tolist(), width, height, AMOUNT])
    expected = np.reshape(drawn, (height, width, 4))[::-1, :, :3].clip(0, 1)
    assert compile_snippet(snippet).run(COLOURS, AMOUNT) == pytest.approx(expected, abs=5e-5)


def test_the_snippets_call_every_function():
    assert [name for name in functions.NAMES if f"{name}(" not in " ".join(SNIPPETS)] == []
