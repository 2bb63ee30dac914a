import type { Page } from '../../domain/views/replies.js';

const limit = 1000;

/** A whole list, oldest first, however many pages the API gives it in. */
export async function allPages<Row>(
  fetchPage: (page: Page) => Promise<Row[]>,
  idOf: (row: Row) => string | number,
): Promise<Row[]> {
  let page = await fetchPage({ limit });
  let rows = page;
  while (page.length === limit && page[0] !== undefined) {
    page = await fetchPage({ limit, before: idOf(page[0]) });
    rows = [...page, ...rows];
  }
  return rows;
}
