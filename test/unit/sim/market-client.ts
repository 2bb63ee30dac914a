import { onTestFinished } from 'vitest';
import { type Market, type MarketOptions, offerRow, type Rental, startMarket } from '../../../sim/vast/index.js';

export type Row = Record<string, unknown>;

export interface Response {
  status: number;
  headers: Headers;
  text: string;
  json: Row;
}

/** Bare HTTP against a market that lasts for one test, so that the simulator is checked without drover's client. */
export class MarketClient {
  private constructor(readonly market: Market) {}

  static async start(options: MarketOptions = {}): Promise<MarketClient> {
    const market = await startMarket({ offers: [1, 2, 3].map((id) => offerRow({ id })), ...options });
    onTestFinished(market.close);
    return new MarketClient(market);
  }

  async call(method: string, path: string, body?: unknown, key: string | null = 'key'): Promise<Response> {
    const response = await fetch(this.market.url + path, {
      method,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: key === null ? {} : { authorization: `Bearer ${key}` },
      redirect: 'manual',
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: text[0] === '{' ? JSON.parse(text) : {} };
  }

  async search(body: Row = {}): Promise<Row[]> {
    return (await this.call('POST', '/api/v0/bundles/', body)).json.offers as Row[];
  }

  async offerIds(body: Row = {}): Promise<unknown[]> {
    return (await this.search({ order: [['ask_contract_id', 'asc']], ...body })).map((offer) => offer.id);
  }

  create(offerId: number, order: Row = {}): Promise<Response> {
    return this.call('PUT', `/api/v0/asks/${offerId}/`, { image: 'example/prover', ...order });
  }

  async rent(offerId: number, order: Row = {}): Promise<Readonly<Rental>> {
    const { json, text } = await this.create(offerId, order);
    const rental = this.market.rentals().find(({ id }) => id === json.new_contract);
    if (!rental) throw new Error(`Not rented: ${text}`);
    return rental;
  }

  list(query: Record<string, string> = {}): Promise<Response> {
    return this.call('GET', `/api/v1/instances/?${new URLSearchParams(query)}`);
  }

  async show(id: number): Promise<Row | null> {
    return (await this.call('GET', `/api/v0/instances/${id}/`)).json.instances as Row | null;
  }

  destroy(id: number, key?: string): Promise<Response> {
    return this.call('DELETE', `/api/v0/instances/${id}/`, undefined, key);
  }
}
