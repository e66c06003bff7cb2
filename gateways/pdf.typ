// The look of every PDF. Its words arrive as JSON strings, which Typst never reads as markup.
#let doc = json(bytes(sys.inputs.document))

// The colours of static/css/base.css.
#let (ink, quiet, rule, edge) = ("#261f19", "#685d51", "#e0d6c6", "#8c8072").map(rgb)
#let (warn, warn-wash) = ("#942c12", "#fbe5d9").map(rgb)
#let (margin, gutter, padding) = (20mm, 18pt, 10pt)
#let full = 210mm - 2 * margin

#let noto = (
  "Arabic", "Hebrew", "Armenian", "Georgian", "Ethiopic", "Devanagari", "Bengali", "Gujarati",
  "Gurmukhi", "Kannada", "Malayalam", "Oriya", "Tamil", "Telugu", "Sinhala", "Thai", "Lao",
  "Khmer", "Myanmar", "CJK JP", "Symbols",
).map(script => "Noto Sans " + script)
// Noto draws Arabic, Bengali, Khmer and Thai letters in raised and lowered parts, and a reader
// then copies the letter once for each part. These four draw them whole.
#let whole = ("Vazirmatn", "Hind Siliguri", "Hanuman", "Sarabun")
// Each letter comes from the first font that has it.
// Hind Siliguri has Hindi's full stop too, but only in one weight.
#let is-hindi = doc.language == "hi"
#let sans = ("Noto Sans", ..if is-hindi { ("Noto Sans Devanagari",) }, ..whole, ..noto, "Noto Emoji", "UnifontExMono")

#let right-to-left = regex("^\P{L}*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}\p{Adlam}]")
// Chinese and Japanese may break anywhere already.
#let word = regex("[[^\s\p{Han}\p{Hiragana}\p{Katakana}]\u{a0}\u{202f}]+")
#let part-of-word = regex("[^@./_]+[@./_]?|.")

// Lets a word that is wider than its place break: at its punctuation, or failing that anywhere.
// An empty box allows that, and unlike a zero-width space is not copied with the text.
#let breakable(line, width) = {
  let too-wide(piece) = piece.len() * text.size > width and measure(piece).width > width
  if not too-wide(line) { return line }
  let loosen(part) = if too-wide(part.text) { part.text.clusters() } else { part.text }
  let done = 0
  for found in line.matches(word).filter(found => too-wide(found.text)) {
    line.slice(done, found.start)
    found.text.matches(part-of-word).map(loosen).flatten().join(box())
    done = found.end
  }
  line.slice(done)
}

// Each line runs in the direction of its own first letter.
#let words(string, width) = context for line in string.split("\n") {
  // Readers copy the letters of a right-to-left ligature backwards.
  set text(dir: rtl, ligatures: false) if line.contains(right-to-left)
  block(spacing: par.leading, if line == "" { hide[.] } else { breakable(line, width) })
}

#let caption(body) = text(size: 8pt, weight: 600, fill: quiet, body)
#let bold(body) = text(weight: 600, body)

// Figures get the room that they need. If that leaves the words too little, the widest wrap.
#let column-widths(needs) = {
  let room = full - padding * (needs.len() - 1)
  let spare = room - calc.min(needs.first(), 0.2 * room)
  let figures = needs.slice(1)
  let limit = room
  for (index, need) in figures.sorted().enumerate() {
    let share = spare / (figures.len() - index)
    if need > share {
      limit = share
      break
    }
    spare -= need
  }
  figures = figures.map(need => calc.min(need, limit))
  // Columns of short figures are set apart, as far as the words can spare it.
  let left = calc.max(0pt, room - needs.first() - figures.sum(default: 0pt))
  figures = figures.map(width => width + calc.min(16pt, left / figures.len()))
  (room - figures.sum(default: 0pt), ..figures)
}

#let figures(data) = context {
  let count = calc.max(1, ..(data.headings, ..data.rows, ..data.totals).map(array.len))
  let need(column) = {
    let cells(rows) = rows.map(row => row.at(column, default: "")).dedup().join("\n")
    let all = (caption(cells((data.headings,))), [#cells(data.rows)], bold(cells(data.totals)))
    calc.max(..all.map(body => measure(body).width)) + 1pt
  }
  let widths = column-widths(range(count).map(need))
  let cells(row) = widths.enumerate().map(((column, width)) => words(row.at(column, default: ""), width))
  let headed = data.headings.any(heading => heading != "")
  table(
    columns: (widths.first(), ..widths.slice(1).map(width => width + padding)),
    align: (x, _) => if x == 0 { left } else { right },
    inset: (x, _) => (left: if x == 0 { 0pt } else { padding }, right: 0pt, y: 6.5pt),
    stroke: (_, y) => if y > 0 and y < data.rows.len() + int(headed) { (top: 0.5pt + rule) },
    ..if headed {
      (table.header(..cells(data.headings).map(caption), table.hline(stroke: 0.7pt + edge)),)
    },
    ..data.rows.map(cells).flatten(),
    table.hline(stroke: 0.7pt + edge),
    ..data.totals.map(cells).flatten().map(bold),
  )
}

#set document(title: doc.title)
#set text(font: sans, fallback: false, size: 9.5pt, fill: ink, number-width: "tabular", overhang: false)
#set par(leading: 0.8em)
#set align(left)
#let (lang, ..region) = doc.language.split("-")
#set text(lang: lang, region: region.at(0, default: none))
// Noto Sans's own, so that Hindi and Latin cells of a row share a baseline.
#set text(top-edge: 0.714em) if is-hindi
#let page-label = context {
  let last = counter(page).final().first()
  doc.page_label.replace("{page}", str(here().page())).replace("{pages}", str(last))
}
#set page(
  paper: "a4",
  margin: (x: margin, top: margin, bottom: if doc.contact == "" { 26mm } else { 38mm }),
  background: if doc.colour != "" { place(top, rect(width: 100%, height: 5mm, fill: rgb(doc.colour))) },
  footer: {
    set text(size: 8pt, fill: quiet)
    if doc.contact != "" { block(below: 9pt, words(doc.contact, full)) }
    grid(columns: (1fr, 30mm), words(doc.title, full - 30mm), align(right, page-label))
  },
)
// Sarabun's marks sit rightly as drawn. Nudged up or down, they too would be copied twice.
#show regex("\p{Thai}+"): set text(features: (mark: 0, mkmk: 0))
#show heading: set text(font: ("Fraunces", ..sans), weight: 600, number-width: auto)
#show heading.where(level: 1): set text(size: 22pt)
#show heading.where(level: 1): set block(below: 22pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show heading.where(level: 2): set block(above: 24pt, below: 6pt)

// Typst reads base64 only inside an SVG.
#if doc.logo != "" {
  let svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 240 72'><image width='240' height='72' preserveAspectRatio='xMinYMid' href='data:image/png;base64," + doc.logo + "'/></svg>"
  block(below: 20pt, image(bytes(svg), format: "svg", width: 55mm))
}

#heading(level: 1, outlined: false, words(doc.title, full))

#if doc.warning != "" {
  block(width: 100%, inset: padding, radius: 4pt, fill: warn-wash, below: 20pt, {
    text(fill: warn, weight: 600, words(doc.warning, full - 2 * padding))
  })
}

#if doc.blocks != () {
  let count = calc.min(doc.blocks.len(), 4)
  let width = (full - gutter * (count - 1)) / count
  let labelled((label, body)) = stack(spacing: 8pt, caption(words(label, width)), words(body, width))
  block(below: 24pt, grid(columns: (width,) * count, gutter: gutter, ..doc.blocks.map(labelled)))
}

#for data in doc.tables {
  if data.title != "" { heading(level: 2, outlined: false, words(data.title, full)) }
  let size = if data.headings.len() > 5 { 8.5pt } else { 1em }
  block(above: if data.title == "" { 20pt } else { 6pt }, below: 6pt, text(size, figures(data)))
  if data.note != "" { block(above: 8pt, text(size: 8.5pt, fill: quiet, words(data.note, full))) }
}

#v(14pt)
#for remark in doc.remarks { block(above: 11pt, text(fill: quiet, words(remark, full))) }
