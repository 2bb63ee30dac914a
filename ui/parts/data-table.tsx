import { ActionIcon, Group, NativeSelect, Pagination, Table, UnstyledButton } from '@mantine/core';
import { useMediaQuery, useSessionStorage } from '@mantine/hooks';
import { ArrowDown, ArrowUp } from 'lucide-react';
import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { storageKey } from '../data/base-path.js';
import { formatCount } from './figures.js';
import { Empty } from './panel.js';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Makes it sortable. Null sorts last in both directions. */
  sortBy?: (row: Row) => number | string | null | undefined;
  /** `number` and `controls` keep to the right, `text` wraps, and the title of `controls` is for screen readers. */
  kind?: 'number' | 'text' | 'controls';
  /** Left out on a screen narrower than this. */
  from?: 'sm' | 'md' | 'lg';
  /** In pixels, on a wide screen. Keeps the other columns still when this one's content comes and goes. */
  width?: number;
}

interface Order {
  title: string;
  descending: boolean;
}

interface DataTableProps<Row> {
  /** Also the key under which the tab remembers the order. */
  name: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  keyOf: (row: Row) => string | number;
  empty: ReactNode;
  pageSize?: number;
}

function sorted<Row>(rows: readonly Row[], sortBy: Column<Row>['sortBy'], descending: boolean): readonly Row[] {
  if (sortBy === undefined) return rows;
  return rows.toSorted((first, second) => {
    const [a, b] = [sortBy(first), sortBy(second)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return (Number(a > b) - Number(a < b)) * (descending ? -1 : 1);
  });
}

interface HeadingProps<Row> {
  column: Column<Row>;
  order: Order | null;
  onOrder: (order: Order) => void;
}

function Heading<Row>({
  column: { title, sortBy, kind, from, width },
  order,
  onOrder,
}: HeadingProps<Row>): ReactElement {
  const direction = order?.title !== title ? undefined : order.descending ? 'descending' : 'ascending';
  const Arrow = direction === 'descending' ? ArrowDown : ArrowUp;
  return (
    <Table.Th scope="col" data-kind={kind} visibleFrom={from} w={width && { md: width }} aria-sort={direction}>
      {sortBy ? (
        <UnstyledButton onClick={() => onOrder({ title, descending: direction === 'ascending' })}>
          {title}
          {direction && <Arrow size={12} />}
        </UnstyledButton>
      ) : (
        <span className={kind === 'controls' ? 'unseen' : undefined}>{title}</span>
      )}
    </Table.Th>
  );
}

/** A phone leaves out columns, and with them the headings that sort. */
function OrderPicker({
  titles,
  order,
  onOrder,
}: Omit<HeadingProps<never>, 'column'> & { titles: string[] }): ReactNode {
  const isPhone = useMediaQuery('(width < 48em)', false, { getInitialValueInEffect: false });
  const { title = '', descending = false } = order ?? {};
  const choices = [{ value: '', label: 'Usual order' }, ...titles.map((value) => ({ value, label: `By ${value}` }))];
  return (
    isPhone && (
      <Group className="table-order" gap={4} justify="flex-end">
        <NativeSelect
          aria-label="Sort by"
          data={choices}
          value={title}
          onChange={(event) => onOrder({ title: event.currentTarget.value, descending: false })}
        />
        {titles.includes(title) && (
          <ActionIcon aria-label="Reverse the order" onClick={() => onOrder({ title, descending: !descending })}>
            {descending ? <ArrowDown size={16} /> : <ArrowUp size={16} />}
          </ActionIcon>
        )}
      </Group>
    )
  );
}

export function DataTable<Row>(props: DataTableProps<Row>): ReactElement {
  const { name, rows, columns, keyOf, empty, pageSize = 50 } = props;
  const [order, setOrder] = useSessionStorage<Order | null>({
    key: storageKey(`order-${name}`),
    defaultValue: null,
    getInitialValueInEffect: false,
  });
  const [wantedPage, setPage] = useState(1);
  const sortBy = columns.find((column) => column.title === order?.title)?.sortBy;
  const ordered = useMemo(() => sorted(rows, sortBy, order?.descending ?? false), [rows, sortBy, order]);
  if (rows.length === 0) return <Empty>{empty}</Empty>;

  function reorder(next: Order): void {
    setOrder(next);
    setPage(1);
  }

  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.min(wantedPage, pages);
  const [start, end] = [(page - 1) * pageSize, Math.min(page * pageSize, rows.length)];
  const sortable = columns.filter((column) => column.sortBy);
  return (
    <>
      {rows.length > 1 && sortable.some((column) => column.from) && (
        <OrderPicker titles={sortable.map((column) => column.title)} order={order} onOrder={reorder} />
      )}
      <div className="table-scroll">
        <Table aria-label={name} highlightOnHover>
          <Table.Thead>
            <Table.Tr>
              {columns.map((column) => (
                <Heading key={column.title} column={column} order={order} onOrder={reorder} />
              ))}
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {ordered.slice(start, end).map((row) => (
              <Table.Tr key={keyOf(row)}>
                {columns.map(({ title, cell, kind, from }) => (
                  <td key={title} data-kind={kind} className={from && `mantine-visible-from-${from}`}>
                    {cell(row)}
                  </td>
                ))}
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </div>
      {pages > 1 && (
        <Group className="table-foot" justify="space-between">
          <span className="muted">
            {formatCount(start + 1)}–{formatCount(end)} of {formatCount(rows.length)}
          </span>
          <Pagination
            size="sm"
            siblings={0}
            total={pages}
            value={page}
            onChange={setPage}
            getControlProps={(control) => ({ 'aria-label': `${control} page` })}
          />
        </Group>
      )}
    </>
  );
}
