// The look of every PDF. Its words arrive as JSON strings, which Typst never reads as markup.
#let doc = json(bytes(sys.inputs.document))

// The colours of static/css/base.css.
#let (ink, quiet, rule, edge) = ("#261f19", "#685d51", "#e0d6c6", "#8c8072").map(rgb)
#let (warn, warn-wash) = ("#942c12", "#fbe5d9").map(rgb)
#let (margin, gutter, padding) = (20mm, 18pt, 10pt)
#let full = 210mm - 2 * margin

// Each letter comes from the first of these that has it.
#let scripts = (
  "Arabic", "Hebrew", "Armenian", "Georgian", "Ethiopic", "Devanagari", "Bengali", "Gujarati",
  "Gurmukhi", "Kannada", "Malayalam", "Oriya", "Tamil", "Telugu", "Sinhala", "Thai", "Lao",
  "Khmer", "Myanmar", "CJK JP", "Symbols",
)
#let sans = ("Noto Sans", ..scripts.map(name => "Noto Sans " + name), "Noto Emoji", "UnifontExMono")

#let right-to-left = regex("^\P{L}*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}\p{Adlam}]")
// Chinese and Japanese may break anywhere already.
#let word = regex("[[^\s\p{Han}\p{Hiragana}\p{Katakana}]\u{a0}\u{202f}]+")
#let part-of-word = regex("[^@./_]+")

// Lets a word that is wider than its place break: at its punctuation, or failing that anywhere.
#let breakable(line, width) = {
  let too-wide(piece) = piece.len() * text.size > width and measure(piece).width > width
  let loosen(part) = if too-wide(part.text + "@") { part.text.clusters().join(sym.zws) } else { part.text }
  line.replace(word, found => if too-wide(found.text) {
    found.text.replace(part-of-word, loosen).replace(regex("[@./_]"), mark => mark.text + sym.zws)
  } else { found.text })
}

// Each line runs in the direction of its own first letter.
#let words(string, width) = context for line in string.split("\n") {
  set text(dir: if line.contains(right-to-left) { rtl } else { ltr })
  block(spacing: par.leading, if line == "" { hide[.] } else { breakable(line, width) })
}

#let caption(body) = text(size: 8pt, weight: 600, fill: quiet, body)
#let strong(body) = text(weight: 700, body)

// Figures get the room that they need. If that leaves the words too little, the widest wrap.
#let column-widths(needs) = {
  let room = full - padding * (needs.len() - 1)
  let spare = room - calc.min(needs.first(), 0.25 * room)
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
    let all = (caption(cells((data.headings,))), [#cells(data.rows)], strong(cells(data.totals)))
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
    ..data.totals.map(cells).flatten().map(strong),
  )
}

#set document(title: doc.title)
#set text(font: sans, fallback: false, size: 9.5pt, fill: ink, number-width: "tabular", overhang: false)
#set par(leading: 0.8em)
#set align(left)
#set page(paper: "a4", margin: (x: margin, top: margin, bottom: 26mm), footer: {
  set text(size: 8pt, fill: quiet)
  grid(
    columns: (1fr, 30mm),
    words(doc.title, full - 30mm),
    align(right, context [Page #here().page() of #counter(page).final().first()]),
  )
})
#show heading: set text(font: ("Fraunces", ..sans), weight: 600, number-width: auto)
#show heading.where(level: 1): set text(size: 22pt)
#show heading.where(level: 1): set block(below: 22pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show heading.where(level: 2): set block(above: 24pt, below: 6pt)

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
  block(above: if data.title == "" { 20pt } else { 6pt }, below: 6pt, figures(data))
  if data.note != "" { block(above: 8pt, text(size: 8.5pt, fill: quiet, words(data.note, full))) }
}

#v(14pt)
#for remark in doc.remarks { block(above: 11pt, text(fill: quiet, words(remark, full))) }
