import "./styles/colours.css";
import "./styles/base.css";
import "./styles/controls.css";
import { render } from "preact";
import { App } from "./app";

render(<App />, document.body);
