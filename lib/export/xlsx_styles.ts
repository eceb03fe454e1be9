/** The cell styles of an exported workbook. */

export const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
export const MAIN_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";

/** The indexes of the styles that every workbook has. */
export const GENERAL_STYLE = 0;
export const HEADER_STYLE = 1;
export const RIGHT_ALIGNED_HEADER_STYLE = 2;
export const WRAPPED_TEXT_STYLE = 3;
const FIXED_STYLE_COUNT = 4;
/** Lower ids are built in. */
const FIRST_CUSTOM_FORMAT_ID = 164;
const TEXT_FORMAT_ID = 49;

export function escapeXml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll(
    '"',
    "&quot;",
  );
}

/** Assigns a style index to each number format that a worksheet uses. */
export class StyleTable {
  readonly #formats: string[] = [];

  getStyle(format: string | undefined): number {
    if (format === undefined) return GENERAL_STYLE;
    if (!this.#formats.includes(format)) this.#formats.push(format);
    return FIXED_STYLE_COUNT + this.#formats.indexOf(format);
  }

  render(): string {
    const list = (name: string, elements: string[]): string =>
      elements.length === 0 ? "" : `<${name} count="${elements.length}">${elements.join("")}</${name}>`;
    const ids = this.#formats.map((format, index) =>
      format === "@" ? TEXT_FORMAT_ID : FIRST_CUSTOM_FORMAT_ID + index
    );
    const customFormats = this.#formats.flatMap((format, index) =>
      format === "@" ? [] : `<numFmt numFmtId="${ids[index]}" formatCode="${escapeXml(format)}"/>`
    );
    const font = '<sz val="11"/><name val="Calibri"/><family val="2"/>';
    const header =
      `numFmtId="${TEXT_FORMAT_ID}" fontId="1" fillId="2" borderId="0" xfId="0" applyFont="1" applyFill="1"`;
    const unstyled = 'fontId="0" fillId="0" borderId="0"';
    return `${XML_DECLARATION}<styleSheet xmlns="${MAIN_NAMESPACE}">` +
      list("numFmts", customFormats) +
      list("fonts", [`<font>${font}</font>`, `<font><b/>${font}</font>`]) +
      // Excel reserves the first two fills.
      list("fills", [
        '<fill><patternFill patternType="none"/></fill>',
        '<fill><patternFill patternType="gray125"/></fill>',
        '<fill><patternFill patternType="solid"><fgColor rgb="FFE8ECF1"/></patternFill></fill>',
      ]) +
      list("borders", ["<border><left/><right/><top/><bottom/><diagonal/></border>"]) +
      list("cellStyleXfs", [`<xf numFmtId="0" ${unstyled}/>`]) +
      list("cellXfs", [
        `<xf numFmtId="0" ${unstyled} xfId="0"/>`,
        `<xf ${header}/>`,
        // The indent leaves room for the filter button.
        `<xf ${header} applyAlignment="1"><alignment horizontal="right" indent="2"/></xf>`,
        `<xf numFmtId="${TEXT_FORMAT_ID}" ${unstyled} xfId="0" applyAlignment="1"><alignment wrapText="1"/></xf>`,
        ...ids.map((id) => `<xf numFmtId="${id}" ${unstyled} xfId="0" applyNumberFormat="1"/>`),
      ]) +
      list("cellStyles", ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']) +
      "</styleSheet>";
  }
}
